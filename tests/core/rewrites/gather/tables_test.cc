#include <string>

#include "absl/strings/str_cat.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kMlDrift[] = "targets: 'mldrift'";

// `table` defines %table, of 8 columns.
std::string LookupIn(const std::string& table, const std::string& op = "GATHER(%table, %ids)") {
  return absl::StrCat("graph main(%ids: i32[6]) -> (%rows) {", table, " %rows = ", op,
                      " : f32[6,8] }");
}

std::string Dequantized(const std::string& type, int rows, const std::string& quantization = "") {
  return absl::StrCat("%stored = const ", type, "[", rows, ",8] ", quantization,
                      " %table = DEQUANTIZE(%stored) : f32[", rows, ",8]");
}

std::string Reasons(const Result& result) {
  std::string all;
  for (const auto& skipped : result.report.skipped_rewrites()) all += skipped.reason();
  return all;
}

TEST(CopyTable, NeedsTheFlag) {
  const std::string model = LookupIn("%table = const f32[50,8]");
  const Result plain = Rewritten(model);
  EXPECT_THAT(plain, HasOps("GATHER"));
  EXPECT_THAT(Reasons(plain), HasSubstr("--require-full-gpu"));
  const Result full = Rewritten(model, "require_full_gpu: true");
  EXPECT_THAT(full, HasOps("CONCATENATION", "GATHER", "RESHAPE"));
  EXPECT_THAT(full, IsFull());
}

TEST(CopyTable, SharesTheBytesOfATiedTable) {
  const Result result = Unwrap(Forced(kCopyTable, R"(
    graph main(%ids: i32[6]) -> (%logits) {
      %table = const f32[50,8]
      %rows = GATHER(%table, %ids) : f32[6,8]
      %logits = FULLY_CONNECTED(%rows, %table, _) : f32[6,50]
    })"));
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.Find(OpCode::kConcatenation).input(0).tensor().data.view(),
            result.Find(OpCode::kFullyConnected).input(1).tensor().data.view());
}

TEST(CopyTable, CopiesOnlyASmallFloat16TableUnasked) {
  const Result small = Rewritten(LookupIn(Dequantized("f16", 50)));
  EXPECT_EQ(small.assessments[0].verdict, targets::Verdict::kFull);
  EXPECT_EQ(small.Find(OpCode::kDequantize).input(0).type(), Type::kF16);
  const Result large = Rewritten(LookupIn(Dequantized("f16", 1 << 18)), kNoFlags);
  EXPECT_THAT(large, HasOps("DEQUANTIZE", "GATHER"));
  EXPECT_THAT(Reasons(large), HasSubstr("--require-full-gpu"));
}

TEST(GatherFloat16, ConvertsOnlyTheRowsWhereEveryInterpreterCan) {
  const Result result = Rewritten(LookupIn(Dequantized("f16", 131073)), kMlDrift);
  EXPECT_THAT(result, HasOps("GATHER", "CAST"));
  EXPECT_THAT(result, IsFull());
}

TEST(CastHalfRows, FollowsAGatherOfFloat16) {
  const Result result = Rewritten(R"(
    graph main(%ids: i32[1,6]) -> (%rows) {
      %half = GATHER(f16[50,8], %ids) : f16[1,6,8]
      %rows = DEQUANTIZE.v3(%half) : f32[1,6,8]
    })",
                                  kMlDrift);
  EXPECT_THAT(result, HasOps("RESHAPE", "GATHER", "RESHAPE", "CAST"));
  EXPECT_THAT(result, IsFull());
}

TEST(DequantizeRows, GathersTheStoredTable) {
  EXPECT_THAT(Rewritten(LookupIn(Dequantized("i8", 50, "quant(0.1, 0)")), kMlDrift),
              HasOps("GATHER", "DEQUANTIZE"));
}

TEST(DequantizeRows, GathersTheScalesOfEachRow) {
  const std::string table = "%table = const i8[3,8] quant([0.1,0.2,0.3], [0,0,0], axis=0)";
  EXPECT_THAT(Unwrap(Forced(kDequantizeRows, LookupIn(table, "EMBEDDING_LOOKUP(%ids, %table)"))),
              HasOps("GATHER", "DEQUANTIZE", "GATHER", "RESHAPE", "MUL"));
}

TEST(LiftTable, KeepsATableWithAZeroPointExact) {
  const Result result = Rewritten(LookupIn(Dequantized("i8", 50, "quant(0.1, 3)")));
  EXPECT_THAT(result, HasOps("DEQUANTIZE", "RESHAPE", "GATHER"));
  EXPECT_THAT(result, IsFull());
}

TEST(DequantizeTable, SuitsBothTargetsWithNoCopy) {
  const Result result = Rewritten(R"(
    graph main(%ids: i32[6]) -> (%rows) {
      %stored = GATHER.v2(i8[50,8] quant(0.1, 0), %ids) : i8[6,8] quant(0.1, 0)
      %rows = DEQUANTIZE.v2(%stored) : f32[6,8]
    })");
  EXPECT_THAT(result, HasOps("DEQUANTIZE", "GATHER", "RESHAPE"));
  EXPECT_THAT(result, IsFull());
}

TEST(RepeatScales, MendsAPackedLookup) {
  const Result result = Rewritten(
      LookupIn("%table = const i4[50,8] quant(0.1, 0)", "EMBEDDING_LOOKUP.v4(%ids, %table)"),
      kMlDrift);
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.Find(OpCode::kEmbeddingLookup).input(1).tensor().quantization->scales.size(),
            50);
}

TEST(UnflattenIndices, SavesAModelFromAnInt16Table) {
  const Result result = Rewritten(R"(
    graph main(%ids: i32[6]) -> (%rows) {
      %rows = GATHER.v4(i16[50,8], %ids) : i16[6,8]
    })",
                                  kMlDrift);
  EXPECT_EQ(result.assessments[0].verdict, targets::Verdict::kPartial);
}

TEST(OneHot, ServesARuntimeWithNoGather) {
  const std::string model = LookupIn("%table = const f32[50,8]");
  const Result result = Rewritten(model, "deny_ops: 'GATHER'");
  EXPECT_THAT(result, HasOps("ONE_HOT", "FULLY_CONNECTED"));
  EXPECT_THAT(result, IsFull());
  const Result older = Rewritten(model, "deny_ops: ['GATHER', 'ONE_HOT']");
  EXPECT_THAT(older.Ops(), Contains("EQUAL"));
  EXPECT_THAT(older, IsFull());
}

TEST(OneHot, DeclinesWhatWouldBeWrongOrSlow) {
  const auto reasons = [](const std::string& model, const std::string& more = "") {
    const Result result = Rewritten(model, "deny_ops: 'GATHER' " + more);
    EXPECT_THAT(result.Ops(), Not(Contains("FULLY_CONNECTED")));
    return Reasons(result);
  };
  const auto row = [](const std::string& first) {
    return LookupIn("%table = const f32[1,8] [" + first + ",0,0,0,0,0,0,0]");
  };
  EXPECT_THAT(reasons(row("inf")), HasSubstr("infinity"));
  EXPECT_THAT(reasons(row("70000")), HasSubstr("overflows fp16"));
  EXPECT_THAT(reasons(LookupIn("%table = const f32[3000,8]"), "deny_ops: 'ONE_HOT'"),
              HasSubstr("cannot hold"));
  const auto batch = [](int count) {
    return absl::StrCat("graph main(%ids: i32[", count, "]) -> (%y) {",
                        "%y = GATHER(f32[3000,8], %ids) : f32[", count, ",8] }");
  };
  EXPECT_THAT(reasons(batch(5000)), HasSubstr("--require-full-gpu"));
  EXPECT_THAT(reasons(batch(100000), "require_full_gpu: true"), HasSubstr("too large"));
}

TEST(GatherStrategy, SlicesOncePerIndexAndSaysWhatThatCosts) {
  const Result result =
      Rewritten(LookupIn("%table = const f32[50,8]"), "gather_strategy: GATHER_STRATEGY_SLICES");
  EXPECT_THAT(result.Ops(), Contains("STRIDED_SLICE").Times(6));
  EXPECT_EQ(result.Find(OpCode::kStridedSlice).input(0).shape(), (Dims{1, 50, 8}));
  EXPECT_THAT(result.report.warnings(), testing::ElementsAre(HasSubstr("stay on the CPU")));
}

TEST(GatherStrategy, ForcesOneHotOrSaysWhyNot) {
  constexpr char kOptions[] = "targets: 'mldrift' gather_strategy: GATHER_STRATEGY_ONE_HOT";
  EXPECT_THAT(Rewritten(LookupIn("%table = const f32[50,8]"), kOptions),
              HasOps("ONE_HOT", "FULLY_CONNECTED"));
  EXPECT_THAT(Reasons(Rewritten(R"(
    graph main(%x: f32[50,8], %ids: i32[6]) -> (%rows) {
      %rows = GATHER(%x, %ids) : f32[6,8]
    })",
                                kOptions)),
              HasSubstr("known to be finite"));
}

}  // namespace
}  // namespace litefit::rewrites
