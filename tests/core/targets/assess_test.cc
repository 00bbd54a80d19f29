#include <gmock/gmock.h>

#include "tests/core/targets/targets_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::targets {
namespace {

using ::testing::ElementsAre;

Assessment Assess(absl::string_view inputs, absl::string_view body) {
  return MldriftTarget().Assess(ModelOf(inputs, body), {});
}

TEST(Assess, TakesOnlyTheLargestPartition) {
  const Assessment result = Assess("%x: f32[1,8]", R"(
    %a = ABS(%x) : f32[1,8]
    %b = LOG_SOFTMAX(%a) : f32[1,8]
    %c = NEG(%b) : f32[1,8]
    %y = TANH(%c) : f32[1,8])");
  EXPECT_EQ(result.verdict, Verdict::kPartial);
  EXPECT_THAT(result.placements[0].on_gpu, ElementsAre(false, false, true, true));
  EXPECT_EQ(Ids(result), "outside-partition unsupported-op");
  EXPECT_EQ(result.gpu_ops, 2);
  EXPECT_EQ(result.total_ops, 4);
  EXPECT_EQ(result.GpuWorkShare(), 0.5);
}

TEST(Assess, APartitionTakesEveryOpThatIsReady) {
  const Assessment result = Assess("%x: f32[1,8]", R"(
    %a = ABS(%x) : f32[1,8]
    %b = LOG_SOFTMAX(%a) : f32[1,8]
    %c = NEG(%x) : f32[1,8]
    %y = ADD(%b, %c) : f32[1,8])");
  EXPECT_THAT(result.placements[0].on_gpu, ElementsAre(true, false, true, false));
}

TEST(Assess, AHazardCountsOnlyOnTheGpu) {
  constexpr absl::string_view kHead = R"(
    %a = ADD(%x, f32[4,8]) : f32[4,8]
    %b = LOG_SOFTMAX(%a) : f32[4,8])";
  EXPECT_EQ(Assess("%x: f32[4,8]", absl::StrCat(kHead, "%y = NEG(%b) : f32[4,8]")).verdict,
            Verdict::kWrong);
  EXPECT_EQ(
      Assess("%x: f32[4,8]", absl::StrCat(kHead, "%c = NEG(%b) : f32[4,8] %y = ABS(%c) : f32[4,8]"))
          .verdict,
      Verdict::kPartial);
}

TEST(Assess, AModelThatFailsGivesNoWrongAnswers) {
  const Assessment result = Assess("%x: f32[4,8]", R"(
    %a = ADD(%x, f32[4,8]) : f32[4,8]
    %y = GATHER(%a, i32[2] [3,1]) : f32[2,8])");
  EXPECT_EQ(Ids(result), "broadcast-layout gather-constant-indices");
  EXPECT_EQ(result.verdict, Verdict::kFails);
  EXPECT_EQ(result.gpu_ops, 0);
}

TEST(Assess, Float16WeightsAreDelegatedOnlyWithEverythingElse) {
  constexpr absl::string_view kHead = R"(
    %w = DEQUANTIZE.v3(f16[8,8]) : f32[8,8]
    %a = FULLY_CONNECTED(%x, %w, _) : f32[1,8])";
  const Assessment whole = Assess("%x: f32[1,8]", absl::StrCat(kHead, "%y = ABS(%a) : f32[1,8]"));
  EXPECT_EQ(whole.verdict, Verdict::kFull);
  EXPECT_EQ(whole.gpu_ops, 3);

  const Assessment part =
      Assess("%x: f32[1,8]", absl::StrCat(kHead, "%y = LOG_SOFTMAX(%a) : f32[1,8]"));
  EXPECT_EQ(Ids(part), "float16-weights-on-cpu unsupported-op");
  EXPECT_EQ(part.gpu_ops, 1);
  // LOG_SOFTMAX reads and writes 8 floats.
  EXPECT_EQ(part.cpu_work, 64);
}

TEST(Assess, LeavesOutTheDecompositionOfAnAcceptedComposite) {
  const ir::Model model = Unwrap(ir::Parse(R"(
    graph main(%x: f32[1,4,8]) -> (%y) {
      %y = STABLEHLO_COMPOSITE(%x, f32[8])
           {name="odml.rms_norm", decomposition_subgraph_index=1} : f32[1,4,8]
    }
    graph norm(%x: f32[1,4,8], %scale: f32[8]) -> (%y) {
      %a = L2_NORMALIZATION(%x) : f32[1,4,8]
      %y = ABS(%a) : f32[1,4,8]
    })"));
  const Assessment web = WebTarget().Assess(model, {});
  EXPECT_EQ(web.verdict, Verdict::kFull);
  EXPECT_EQ(web.total_ops, 1);
  EXPECT_FALSE(web.placements[1].counted);
  EXPECT_EQ(Ids(NativeTarget().Assess(model, {})), "composite-crashes");
  EXPECT_EQ(Ids(MldriftTarget().Assess(model, {})), "composite-crashes");

  const Assessment classic = ClassicTarget().Assess(model, {});
  EXPECT_EQ(classic.gpu_ops, 1);
  EXPECT_EQ(classic.total_ops, 3);
}

TEST(Assess, MldriftNeedsEveryInputInASignature) {
  const ir::Model model = Unwrap(ir::Parse(R"(
    graph main(%x: f32[1,8]) -> (%y) { %y = ABS(%x) : f32[1,8] }
    signature serving_default() -> (y: %y))"));
  EXPECT_EQ(Ids(MldriftTarget().Assess(model, {})), "incomplete-signature");
  EXPECT_EQ(ClassicTarget().Assess(model, {}).verdict, Verdict::kFull);
}

TEST(Assess, WarnsOnceOfQuantisedActivations) {
  const Assessment result = Assess("%x: i8[1,8] quant(0.1, 0)", R"(
    %a = RELU.v2(%x) : i8[1,8] quant(0.1, 0)
    %y = TANH.v2(%a) : i8[1,8] quant(0.0078125, 0))");
  EXPECT_EQ(Ids(result), "quantized-in-float");
  EXPECT_EQ(result.verdict, Verdict::kFull);
}

TEST(Assess, RefusesDeniedOps) {
  const ir::Model model = ModelOf("%x: f32[1,8]", "%y = ABS(%x) : f32[1,8]");
  for (const Target* target : AllTargets()) {
    EXPECT_THAT(Ids(target->Assess(model, {.denied_ops = {ir::OpCode::kAbs}})),
                testing::StartsWith("denied-op"));
    EXPECT_EQ(Ids(target->Assess(model, {.denied_ops = {ir::OpCode::kNeg}})), "");
  }
}

TEST(Assess, SurvivesAnyOpWithAnyOperands) {
  const std::vector<std::string> operands = {
      "",
      "_",
      "%s",
      "%x",
      "%x, _",
      "_, %x",
      "%x, %x",
      "%s, %i, %h",
      "i32[0] [], %x",
      "%x, i64[1] [-9223372036854775807], i32[2] [7,-7], f32[]"};
  for (int code = 0; ir::IsKnown(static_cast<ir::OpCode>(code)); ++code) {
    for (const std::string& list : operands) {
      const ir::Model model = ModelOf(
          "%s: f32[], %x: f32[2,3,4], %i: i32[0], %h: f32[2147483647,2147483647,2147483647]",
          absl::StrCat("%y = ", ir::Name(static_cast<ir::OpCode>(code)), "(", list,
                       ") {axis=-9} : f32[2]"));
      for (const Target* target : AllTargets()) {
        Assessment result = target->Assess(model, {});
        // These need the whole model.
        std::erase_if(result.findings, [](const Finding& finding) {
          return finding.op == ir::kNoOp || finding.rule->id == "rejected-operands";
        });
        // This loop is its own body, and so changes the size of what it carries.
        const bool is_loop = code == static_cast<int>(ir::OpCode::kWhile);
        EXPECT_EQ(Ids(result),
                  absl::StrCat(is_loop ? "dynamic-tensor " : "", Inspected(*target, model)))
            << ir::Print(model);
      }
    }
  }
}

}  // namespace
}  // namespace litefit::targets
