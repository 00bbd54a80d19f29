// The form that each workaround gives, and what it declines. tests/analyzer/test_repairs.py and the
// recorded models hold them to their values.

#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "core/analysis/overwrites.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using targets::Verdict;
using ::testing::Contains;
using ::testing::ElementsAre;

struct Example {
  const Rewrite& rewrite;
  absl::string_view inputs;
  absl::string_view body;
  // The ops that it makes, or after "no: " part of its reason to decline.
  absl::string_view outcome;
};

std::string Graph(absl::string_view inputs, absl::string_view body) {
  return absl::StrCat("graph main(", inputs, ") -> (%y) {", body, "}");
}

// clang-format off
const Example kExamples[] = {
    {kCumsumInSteps, "%x: f32[2,3]", "%y = CUMSUM(%x, i32[] 1) : f32[2,3]", "RESHAPE PAD SLICE ADD PAD SLICE ADD RESHAPE"},
    {kCumsumInSteps, "%x: f32[2,?]", "%y = CUMSUM(%x, i32[] 1) : f32[2,?]", "no: dynamic"},
    {kDropIgnoredActivation, "%x: f32[1,8]", "%y = ADD(%x, f32[8]) {fused_activation_function=4} : f32[1,8]", "ADD"},
    {kDropIgnoredActivation, "%x: f32[1,8]", "%y = ADD(%x, f32[8]) {fused_activation_function=1} : f32[1,8]", "no: the CPU applies"},
    {kExactTransposeConv, "%x: f32[1,2,2,4]",
     "%y = TRANSPOSE_CONV(i32[4] [1,5,5,3], f32[3,2,2,4], %x) {padding=1, stride_h=2, stride_w=2} : f32[1,5,5,3]", "TRANSPOSE_CONV PAD ADD"},
    {kExactTransposeConv, "%x: f32[1,2,2,4]",
     "%y = TRANSPOSE_CONV(i32[4] [1,4,4,3], f32[3,2,2,4], %x) {padding=1, stride_h=2, stride_w=2} : f32[1,4,4,3]", "no: reaches all"},
    {kExpandComparison, "%c: f32[1,6,1], %x: f32[1,6,4]",
     "%b = LESS(%c, f32[]) : bool[1,6,1] %y = SELECT_V2(%b, %x, f32[]) : f32[1,6,4]", "TILE LESS SELECT_V2"},
    {kExpandComparison, "%b: bool[1,6,1], %x: f32[1,6,4]", "%y = SELECT_V2(%b, %x, f32[]) : f32[1,6,4]", "no: no comparison"},
    {kSelectInOneColumn, "%c: f32[1,6,1], %x: f32[1,6,4]",
     "%b = LESS(%c, f32[]) : bool[1,6,1] %y = SELECT_V2(%b, %x, f32[]) : f32[1,6,4]", "TILE RESHAPE LESS RESHAPE SELECT_V2 RESHAPE"},
    {kSelectInOneColumn, "%b: bool[1,6,4], %x: f32[1,6,4]", "%y = SELECT_V2(%b, %x, f32[]) : f32[1,6,4]", "no: no comparison"},
    {kExpandLeakyRelu, "%x: f32[1,8]", "%y = LEAKY_RELU(%x) {alpha=1.5} : f32[1,8]", "MUL MINIMUM"},
    {kExpandLeakyRelu, "%x: f32[1,8]", "%y = LEAKY_RELU(%x) {alpha=-0.5} : f32[1,8]", "MUL MAXIMUM"},
    {kExpandLeakyRelu, "%x: f32[1,8]", "%y = LEAKY_RELU(%x) {alpha=0.5} : f32[1,8]", "no: ordinary"},
    {kExpandPrelu, "%x: f32[2,3,4]", "%y = PRELU(%x, f32[3,4]) : f32[2,3,4]", "MINIMUM MUL RELU ADD"},
    {kExpandPrelu, "%x: i8[2,4] quant(0.1, 0)", "%y = PRELU(%x, i8[4] quant(0.1, 0)) : i8[2,4] quant(0.1, 0)", "no: not float32"},
    {kFirstMaximum, "%x: i8[1,1000] quant(0.1, 0)", "%y = ARG_MAX.v2(%x, i32[] 1) {output_type=2} : i32[1]",
     "DEQUANTIZE RESHAPE REDUCE_MAX NOT_EQUAL CAST MUL MAXIMUM REDUCE_MIN FLOOR_MOD RESHAPE"},
    {kFlattenOneHot, "%i: i32[2,3]", "%y = ONE_HOT(%i, i32[] 5, f32[] 1, f32[] 0) {axis=1} : f32[2,5,3]", "RESHAPE ONE_HOT RESHAPE TRANSPOSE"},
    {kFlattenOneHot, "%i: i32[3]", "%y = ONE_HOT(%i, i32[] 5, f32[] 1, f32[] 0) {axis=-1} : f32[3,5]", "no: already"},
    {kLiftUpdateSlice, "%x: f32[5,5], %u: f32[2,5], %s: i32[2]", "%y = DYNAMIC_UPDATE_SLICE(%x, %u, %s) : f32[5,5]",
     "CONCATENATION RESHAPE RESHAPE DYNAMIC_UPDATE_SLICE RESHAPE"},
    {kLiftUpdateSlice, "%x: f32[1,1,5,5], %u: f32[1,1,2,5], %s: i32[4]", "%y = DYNAMIC_UPDATE_SLICE(%x, %u, %s) : f32[1,1,5,5]", "no: rank 4"},
    {kReduceInnerAxis, "%x: f32[8,10]", "%y = REDUCE_MAX(%x, i32[] 1) : f32[8]", "RESHAPE REDUCE_MAX RESHAPE"},
    {kReduceInnerAxis, "%x: f32[8,10]", "%y = REDUCE_MAX(%x, i32[] 0) : f32[10]", "no: the channels"},
    {kRepeatChannels, "%x: f32[1,5,5,4]",
     "%y = DEPTHWISE_CONV_2D(%x, f32[1,1,1,8], f32[8]) {stride_h=1, stride_w=1, depth_multiplier=2} : f32[1,5,5,8]",
     "RESHAPE TILE RESHAPE DEPTHWISE_CONV_2D"},
    {kRepeatChannels, "%x: f32[1,5,5,4]",
     "%y = DEPTHWISE_CONV_2D(%x, f32[1,1,1,4], f32[4]) {stride_h=1, stride_w=1, depth_multiplier=1} : f32[1,5,5,4]", "no: multiplier is 1"},
    {kScaleMaxPool, "%x: f32[1,4,4,8]",
     "%l = SUB(%x, f32[] 20000) : f32[1,4,4,8] %y = MAX_POOL_2D(%l) {stride_h=4, stride_w=4, filter_height=4, filter_width=4} : f32[1,1,1,8]",
     "SUB MUL MAX_POOL_2D MUL"},
    {kScaleMaxPool, "%x: f32[1,4,4,8]", "%y = MAX_POOL_2D(%x) {stride_h=4, stride_w=4, filter_height=4, filter_width=4} : f32[1,1,1,8]", "no: not that low"},
    {kSeparateActivation, "%x: f32[1,2,2,4]",
     "%y = TRANSPOSE_CONV(i32[4] [1,4,4,8], f32[8,2,2,4], %x) {stride_h=2, stride_w=2, fused_activation_function=3} : f32[1,4,4,8]",
     "TRANSPOSE_CONV RELU6"},
    {kSeparateActivation, "%x: f32[1,2,2,4]",
     "%y = TRANSPOSE_CONV(i32[4] [1,4,4,8], f32[8,2,2,4], %x) {stride_h=2, stride_w=2} : f32[1,4,4,8]", "no: clamps nothing"},
    {kSeparateStride, "%x: f32[1,4,4,8]",
     "%y = CONV_2D.v2(%x, i8[8,1,1,8] quant(0.1, 0), f32[8]) {stride_h=2, stride_w=2} : f32[1,2,2,8]", "CONV_2D STRIDED_SLICE"},
    {kSeparateStride, "%x: i8[1,4,4,8] quant(0.1, 0)",
     "%y = CONV_2D.v3(%x, i8[8,1,1,8] quant(0.1, 0), i32[8] quant(0.01, 0)) {stride_h=2, stride_w=2} : i8[1,2,2,8] quant(0.1, 0)",
     "STRIDED_SLICE CONV_2D"},
    {kSeparateStride, "%x: f32[1,4,4,8]", "%y = CONV_2D(%x, f32[8,3,3,8], f32[8]) {stride_h=2, stride_w=2} : f32[1,2,2,8]", "no: not a 1x1"},
    {kSliceWithMasks, "%x: f32[?,8]", "%y = SLICE(%x, i32[2] [0,2], i32[2] [-1,4]) : f32[?,4]", "STRIDED_SLICE"},
    {kSliceWithMasks, "%x: f32[3,8]", "%y = SLICE(%x, i32[2] [0,2], i32[2] [-1,4]) : f32[3,4]", "no: static"},
    {kSoftmaxInSteps, "%x: f32[2,3]", "%y = SOFTMAX(%x) {beta=1.0} : f32[2,3]", "RESHAPE REDUCE_MAX SUB EXP SUM DIV RESHAPE"},
    {kSoftmaxOfCopies, "%x: f32[2,3]", "%y = SOFTMAX(%x) {beta=2.0} : f32[2,3]", "TILE SOFTMAX SLICE MUL"},
    {kSoftmaxOfCopies, "%x: f32[2,?]", "%y = SOFTMAX(%x) {beta=1.0} : f32[2,?]", "no: fixed number"},
    {kSoftmaxInSteps, "%x: f32[2,3]", "%y = SOFTMAX(%x) {beta=2.0} : f32[2,3]", "no: no plain"},
    {kStoreEmptyConstant, "%x: f32[1]", "%y = RESHAPE(%x, i32[0] []) : f32[]", "no: are stored"},
    {kLiftData, "%x: f32[4,8]", "%y = TILE(%x, i32[2] [2,1]) : f32[8,8]", "RESHAPE TILE RESHAPE"},
    {kLiftData, "%x: f32[1,1]", "%y = POW(%x, f32[] 2) : f32[1,1]", "no: rounds a power otherwise"},
    {kLiftSlice, "%x: f32[?,2]", "%y = STRIDED_SLICE(%x, i32[2] [0,0], i32[2] [-1,2], i32[2] [1,1]) : f32[?,2]", "RESHAPE STRIDED_SLICE RESHAPE"},
    {kLiftParameter, "%x: f32[4,8]", "%y = CUMSUM(%x, i32[] 1) : f32[4,8]", "CUMSUM"},
    {kLiftParameter, "%x: f32[4,8]", "%y = ABS(%x) : f32[4,8]", "no: shape matters"},
    {kRaiseVersion, "%x: f32[1,4,4,8]", "%y = PADV2(%x, i32[4,2] [0,0,1,1,0,0,0,0], f32[] 1e-7) : f32[1,6,4,8]", "no: no version"},
    {kCopyEdgesOnCpu, "%x: f32[1,8]", "%y = ABS(%x) : f32[1,8]", "no: cross rightly"},
    {kCopyEdgesOnCpu, "%x: f32[2,3,3,?]", "%y = SUM(%x, i32[1] [1]) {keep_dims=true} : f32[2,1,3,?]", "no: channels are dynamic"},
};
// clang-format on

TEST(Workarounds, GiveTheirFormOrSayWhyNot) {
  for (const auto& [rewrite, inputs, body, outcome] : kExamples) {
    SCOPED_TRACE(absl::StrCat(rewrite.label.name, ": ", body));
    const absl::StatusOr<Result> result = Forced(rewrite, Graph(inputs, body));
    if (absl::string_view reason = outcome; absl::ConsumePrefix(&reason, "no: ")) {
      EXPECT_THAT(result, Declines(std::string(reason)));
    } else {
      EXPECT_EQ(result.ok() ? absl::StrJoin(result->Ops(), " ") : result.status().ToString(),
                outcome);
    }
  }
}

TEST(KeepOnCpu, EndsAHazardThatNothingMends) {
  const Result result = Rewritten(Graph("%x: f32[1,4,4,8]", R"(
    %low = SUB(%x, f32[] 1e30) : f32[1,4,4,8]
    %y = MAX_POOL_2D(%low) {stride_h=4, stride_w=4, filter_height=4, filter_width=4} : f32[1,1,1,8])"),
                                  "precision: PRECISION_FP32");
  EXPECT_THAT(result.Applied(), ElementsAre("keep-on-cpu"));
  for (const targets::Assessment& assessment : result.assessments) {
    EXPECT_EQ(assessment.verdict, Verdict::kPartial);
  }
}

TEST(CopyOnCpu, CostsOnlyTheRuntimeThatScramblesTheTensor) {
  const Result result = Rewritten(
      Graph("%x: f32[3,4,6,8]", "%y = SUM(%x, i32[1] [3]) {keep_dims=true} : f32[3,4,6,1]"));
  EXPECT_THAT(result.Applied(), Contains("copy-on-cpu"));
  EXPECT_EQ(result.assessments[0].verdict, Verdict::kFull);
  EXPECT_EQ(result.assessments[1].verdict, Verdict::kPartial);
}

TEST(ProtectOperand, CopiesWhatAnInPlaceOpWouldOverwrite) {
  const Result result = Rewritten(Graph("%x: f32[1,8]", R"(
    %t = TANH(%x) : f32[1,8]
    %sum = ADD(%t, f32[8]) : f32[1,8]
    %view = EXPAND_DIMS(%sum, i32[] 0) : f32[1,1,8]
    %scaled = MUL(%view, f32[8]) : f32[1,1,8]
    %y = SUB(%scaled, %sum) : f32[1,1,8])"));
  EXPECT_THAT(result.Applied(), Contains("protect-operand"));
  const ir::Graph& graph = result.model.graphs[0];
  for (const ir::OpId id : graph.Schedule()) {
    EXPECT_FALSE(analysis::MayOverwrite({graph, id}, 0) || analysis::MayOverwrite({graph, id}, 1));
  }
}

}  // namespace
}  // namespace litefit::rewrites
