// The form that each shape rewrite gives, and what it declines. tests/shape has their values.

#include "absl/strings/str_join.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

// A graph of `inputs` whose result is %y.
std::string Graph(absl::string_view inputs, absl::string_view body) {
  return absl::StrCat("graph g(", inputs, ") -> (%y) {", body, "}");
}

struct Case {
  const Rewrite& rewrite;
  const char* inputs;
  const char* body;
  // The ops that result, or a part of the reason for declining.
  const char* expected;
};

// clang-format off
const Case kForms[] = {
    {kLiftElementwise, "%x: f32[5,8]", "%y = ADD(%x, f32[5,8]) : f32[5,8]", "RESHAPE ADD RESHAPE"},
    {kLiftElementwise, "%c: bool[2], %a: f32[2,3], %b: f32[2,3]", "%y = SELECT(%c, %a, %b) : f32[2,3]", "RESHAPE RESHAPE RESHAPE SELECT_V2 RESHAPE"},
    {kLiftRegion, "%x: f32[1,1,5,8]", "%a = RESHAPE(%x, i32[2] [5,8]) : f32[5,8] %b = EXP(%a) : f32[5,8] %c = MUL(%b, f32[8]) : f32[5,8] %y = RESHAPE(%c, i32[4] [1,1,5,8]) : f32[1,1,5,8]", "EXP MUL"},
    {kExpandFirstOperand, "%x: f32[1,4,1]", "%y = ADD(%x, f32[1,1,8]) : f32[1,4,8]", "TILE ADD"},
    {kSwapOperands, "%x: i32[4]", "%y = LESS(i32[4], %x) : bool[4]", "GREATER"},
    {kSwapOperands, "%x: i32[4]", "%y = SUB(i32[4], %x) : i32[4]", "NEG ADD"},
    {kShrinkConstant, "%x: f32[2]", "%y = ADD(%x, f32[2] [3,3]) : f32[2]", "ADD"},
    {kPlainSlice, "%x: f32[1,2,8,2]", "%y = STRIDED_SLICE(%x, i32[2] [0,1], i32[2] [1,2], i32[2] [1,1]) {shrink_axis_mask=2} : f32[1,8,2]", "SLICE RESHAPE"},
    {kPlainSlice, "%x: f32[?,8]", "%y = SLICE(%x, i32[2] [0,2], i32[2] [-1,4]) : f32[?,4]", "RESHAPE SLICE RESHAPE"},
    {kLiftPad, "%x: f32[4,8]", "%y = PAD(%x, i32[2,2] [1,1,2,2]) : f32[6,12]", "RESHAPE PAD RESHAPE"},
    {kLiftPad, "%x: f32[2,2,2,2]", "%y = PAD(%x, i32[4,2] [1,0,1,0,1,0,1,0]) : f32[3,3,3,3]", "RESHAPE PAD RESHAPE PAD RESHAPE"},
    {kBroadcastAsTile, "%x: f32[]", "%y = FILL(i32[2] [2,3], %x) : f32[2,3]", "RESHAPE TILE"},
    {kLiftTile, "%x: f32[1,2,1,5,8]", "%y = TILE(%x, i32[5] [1,1,4,1,1]) : f32[1,2,4,5,8]", "RESHAPE TILE RESHAPE"},
    {kReverseInnerAxis, "%x: f32[4,7]", "%y = REVERSE_V2(%x, i32[1] [1]) : f32[4,7]", "RESHAPE REVERSE_V2 RESHAPE"},
    {kReverseAsGather, "%x: f32[4,7]", "%y = REVERSE_V2(%x, i32[2] [0,1]) : f32[4,7]", "GATHER GATHER"},
    {kMirrorPadAsGather, "%x: f32[4]", "%y = MIRROR_PAD(%x, i32[1,2] [2,1]) {mode=1} : f32[7]", "GATHER"},
    {kLiftConcat, "%x: f32[1,3,4,8]", "%y = PACK(%x, %x) {axis=3, values_count=2} : f32[1,3,4,2,8]", "RESHAPE CONCATENATION RESHAPE"},
    {kSplitAsSlices, "%x: i32[1,1,2,8]", "%unused, %y = SPLIT(i32[] 3, %x) {num_splits=2} : i32[1,1,2,4], i32[1,1,2,4]", "SLICE"},
    {kLiftFloatSum, "%x: f32[5,8]", "%y = MEAN(%x, i32[1] [0]) : f32[8]", "RESHAPE MEAN RESHAPE"},
    {kLiftAlongAxis, "%x: f32[9]", "%y = SOFTMAX(%x) {beta=1.0} : f32[9]", "RESHAPE SOFTMAX RESHAPE"},
    {kLowerTranspose, "%x: f32[1,2,4,2,4,8]", "%y = TRANSPOSE(%x, i32[6] [0,1,3,2,4,5]) : f32[1,2,2,4,4,8]", "RESHAPE TRANSPOSE RESHAPE"},
    {kLowerTranspose, "%x: f32[2,3,4,5,6]", "%y = TRANSPOSE(%x, i32[5] [4,3,2,1,0]) : f32[6,5,4,3,2]", "RESHAPE TRANSPOSE RESHAPE TRANSPOSE RESHAPE TRANSPOSE RESHAPE"},
    {kLowerTranspose, "%x: f32[1,5,1]", "%y = TRANSPOSE(%x, i32[3] [0,2,1]) : f32[1,1,5]", "RESHAPE"},
    {kMergeTransposes, "%x: f32[2,3,4]", "%t = TRANSPOSE(%x, i32[3] [1,0,2]) : f32[3,2,4] %y = TRANSPOSE(%t, i32[3] [0,2,1]) : f32[3,4,2]", "TRANSPOSE"},
    {kPlainReshape, "%x: f32[?,6], %z: f32[?,2,3]", "%s = SHAPE(%z) {out_type=2} : i32[3] %y = RESHAPE(%x, %s) : f32[?,2,3]", "RESHAPE"},
    {kPlainReshape, "%x: f32[1,6]", "%y = SQUEEZE(%x) : f32[6]", "RESHAPE"},
    {kFoldBeforeDequantize, "", "%w = DEQUANTIZE(f16[2,3]) : f32[2,3] %y = TRANSPOSE(%w, i32[2] [1,0]) : f32[3,2]", "DEQUANTIZE"},
    {kExplicitTransposes, "%a: f32[1,4,6], %b: f32[1,5,6]", "%y = BATCH_MATMUL(%a, %b) {adj_y=true} : f32[1,4,5]", "TRANSPOSE BATCH_MATMUL"},
    {kPlainMatmulBatch, "%a: f32[1,3,4,6], %b: f32[1,1,6,5]", "%y = BATCH_MATMUL(%a, %b) : f32[1,3,4,5]", "TILE BATCH_MATMUL"},
    {kMatmulConstantRight, "%x: f32[6,5]", "%y = BATCH_MATMUL(f32[4,6], %x) : f32[4,5]", "TRANSPOSE FULLY_CONNECTED TRANSPOSE"},
    {kPlainFullyConnected, "%x: f32[1,3,8]", "%y = FULLY_CONNECTED(%x, f32[4,24], _) : f32[1,4]", "RESHAPE FULLY_CONNECTED"},
    {kSplitWideWeights, "%x: f32[9,1]", "%y = FULLY_CONNECTED(%x, f32[32769,1], _) : f32[9,32769]", "FULLY_CONNECTED FULLY_CONNECTED CONCATENATION"},
    {kPlainCumsum, "%x: f32[1,5,8]", "%y = CUMSUM(%x, i32[] 1) {exclusive=true} : f32[1,5,8]", "PAD SLICE CUMSUM"},
    {kArgMinAsArgMax, "%x: f32[2,8]", "%y = ARG_MIN(%x, i32[] 1) {output_type=2} : i32[2]", "NEG ARG_MAX"},
    {kExpandLogSoftmax, "%x: f32[2,8]", "%y = LOG_SOFTMAX(%x) : f32[2,8]", "REDUCE_MAX SUB EXP SUM LOG SUB"},
    {kCopySecondOperand, "%x: f32[2,8]", "%y = SUB(%x, %x) : f32[2,8]", "RESHAPE TRANSPOSE RESHAPE SUB"},
};

const Case kRefusals[] = {
    {kLiftElementwise, "%x: f32[1,2,5,8]", "%y = ADD(%x, %x) : f32[1,2,5,8]", "already"},
    {kLiftElementwise, "%x: f32[?,?]", "%y = ADD(%x, %x) : f32[?,?]", "two dimensions"},
    {kLiftElementwise, "%x: i8[2,2] quant([1,2], [0,0], axis=0)", "%y = DEQUANTIZE(%x) : f32[2,2]", "scale per channel"},
    {kLiftRegion, "%x: f32[5,8]", "%a = EXP(%x) : f32[5,8] %y = RESHAPE(%a, i32[3] [1,5,8]) : f32[1,5,8]", "cancel"},
    {kExpandFirstOperand, "%x: f32[1,8], %z: f32[?,8]", "%y = ADD(%x, %z) : f32[?,8]", "dynamic"},
    {kSwapOperands, "%x: f32[4], %z: f32[4]", "%y = SUB(%x, %z) : f32[4]", "no other order"},
    {kShrinkConstant, "%x: f32[2]", "%y = ADD(%x, f32[2] [3,4]) : f32[2]", "differ"},
    {kShrinkConstant, "%x: f32[1]", "%y = ADD(%x, f32[2] [3,3]) : f32[2]", "covers"},
    {kPlainSlice, "%x: f32[?,8]", "%y = SLICE(%x, i32[2] [1,0], i32[2] [-1,8]) : f32[?,8]", "--pin-shapes"},
    {kPlainSlice, "%x: f32[8], %at: i32[1]", "%y = SLICE(%x, %at, i32[1] [2]) : f32[2]", "run time"},
    {kReverseAsGather, "%x: f32[?,7]", "%y = REVERSE_V2(%x, i32[1] [0]) : f32[?,7]", "dynamic"},
    {kLiftConcat, "%x: f32[1,3,4,8]", "%y = CONCATENATION(%x, %x) {axis=3} : f32[1,3,4,16]", "already"},
    {kSplitAsSlices, "%x: f32[?,8]", "%a, %y = SPLIT(i32[] 0, %x) {num_splits=2} : f32[?,8], f32[?,8]", "dynamic"},
    {kLiftReduction, "%x: f32[5,8]", "%y = SUM(%x, i32[1] [0]) : f32[8]", "order"},
    {kLiftFloatSum, "%x: i8[5,8] quant(1, 0)", "%y = MEAN(%x, i32[1] [0]) : i8[8] quant(1, 0)", "not float"},
    {kPlainReshape, "%x: f32[?,?]", "%y = EXPAND_DIMS(%x, i32[] 0) : f32[1,?,?]", "--pin-shapes"},
    {kPlainReshape, "%x: f32[6], %s: i32[2]", "%y = RESHAPE(%x, %s) : f32[2,3]", "depends on data"},
    {kBroadcastAsTile, "%x: f32[?], %s: i32[1]", "%y = BROADCAST_TO(%x, %s) : f32[?]", "run time"},
    {kPlainMatmulBatch, "%a: f32[?,3,4,6], %b: f32[?,3,6,5]", "%y = BATCH_MATMUL(%a, %b) : f32[?,3,4,5]", "--pin-shapes"},
    {kLowerVersion, "%x: i8[4] quant(1, 0)", "%y = ADD.v2(%x, %x) : i8[4] quant(1, 0)", "need this version"},
    {kFoldConstants, "", "%y = TILE(f32[1,1] [1], i32[2] [4096,4096]) : f32[4096,4096]", "16 MiB"},
    {kFoldConstants, "", "%y = EXP(f32[2]) : f32[2]", "cannot be computed"},
    {kMatmulConstantRight, "%x: f32[4,6]", "%y = BATCH_MATMUL(%x, f32[6,5]) : f32[4,5]", "left side"},
    {kSplitWideWeights, "%x: f32[9,1]", "%y = FULLY_CONNECTED(%x, f32[8,1], _) : f32[9,8]", "few enough"},
    {kPlainCumsum, "%x: f32[8]", "%y = CUMSUM(%x, i32[] 0) : f32[8]", "no options"},
    {kArgMinAsArgMax, "%x: i32[2,8]", "%y = ARG_MIN(%x, i32[] 1) {output_type=2} : i32[2]", "float32"},
    {kExpandL2Normalization, "%x: i8[2,8] quant(1, 0)", "%y = L2_NORMALIZATION(%x) : i8[2,8] quant(0.0078125, 0)", "float32"},
    {kExportCopy, "%x: f32[8]", "%y = ABS(%x) : f32[8]", "does not both"},
};
// clang-format on

TEST(ShapeRewrites, GiveTheirForms) {
  for (const Case& form : kForms) {
    SCOPED_TRACE(absl::StrCat(form.rewrite.label.name, " on ", form.body));
    const absl::StatusOr<Result> result = Forced(form.rewrite, Graph(form.inputs, form.body));
    EXPECT_EQ(result.ok() ? absl::StrJoin(result->Ops(), " ") : result.status().ToString(),
              form.expected);
  }
}

TEST(ShapeRewrites, DeclineWithAReason) {
  for (const Case& refusal : kRefusals) {
    SCOPED_TRACE(absl::StrCat(refusal.rewrite.label.name, " on ", refusal.body));
    EXPECT_THAT(Forced(refusal.rewrite, Graph(refusal.inputs, refusal.body)),
                Declines(refusal.expected));
  }
}

TEST(ShapeRewrites, KeepQuantisation) {
  const Result result = Rewritten(Graph("%x: i8[2,3,4,1,5] quant(0.5, 3)",
                                        "%y = TRANSPOSE.v4(%x, i32[5] [1,0,2,4,3]) "
                                        ": i8[3,2,4,5,1] quant(0.5, 3)"));
  const Node transpose = result.Find(OpCode::kTranspose);
  EXPECT_EQ(transpose.output().rank(), 4);
  EXPECT_EQ(transpose.output().tensor().quantization->zero_points.front(), 3);
}

TEST(ShapeRewrites, ExactOnlyReportsWhatItForbade) {
  const Result result =
      Rewritten(Graph("%x: f32[2,8]", "%y = LOG_SOFTMAX(%x) : f32[2,8]"), "exact_only: true");
  EXPECT_THAT(result, HasOps("LOG_SOFTMAX"));
  ASSERT_EQ(result.report.skipped_rewrites_size(), 1);
  EXPECT_THAT(result.report.skipped_rewrites(0).reason(), ::testing::HasSubstr("--exact-only"));
}

}  // namespace
}  // namespace litefit::rewrites
