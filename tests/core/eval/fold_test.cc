#include "core/eval/fold.h"

#include "core/ir/constant.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::eval {
namespace {

using ::testing::ElementsAre;
using ::testing::ElementsAreArray;

// The last result of `op`, which may read %m = [[1,2,3],[4,5,6]].
absl::StatusOr<std::vector<double>> Folded(absl::string_view op) {
  const ir::Model model = Unwrap(
      ir::Parse(absl::StrCat("graph g() -> (%y) { %m = const f32[2,3] [1,2,3,4,5,6] ", op, "}")));
  const ir::Node node(model.graphs[0], 0);
  if (FoldSupport(node) == ops::Support::kNone) return absl::UnimplementedError("not supported");
  const absl::StatusOr<std::vector<ir::Tensor>> constants = Fold(node);
  if (!constants.ok()) return constants.status();
  return *ReadNumbers(constants->back());
}

TEST(Fold, ComputesEachOp) {
  const std::pair<const char*, std::vector<double>> cases[] = {
      {"%y = TRANSPOSE(%m, i32[2] [1,0]) : f32[3,2]", {1, 4, 2, 5, 3, 6}},
      {"%y = SLICE(%m, i32[2] [0,1], i32[2] [2,-1]) : f32[2,2]", {2, 3, 5, 6}},
      {"%y = STRIDED_SLICE(%m, i32[2] [1,2], i32[2] [2,0], i32[2] [1,-2]) "
       "{shrink_axis_mask=1, end_mask=2} : f32[2]",
       {6, 4}},
      {"%y = TILE(%m, i32[2] [1,2]) : f32[2,6]", {1, 2, 3, 1, 2, 3, 4, 5, 6, 4, 5, 6}},
      {"%y = REVERSE_V2(%m, i32[1] [-1]) : f32[2,3]", {3, 2, 1, 6, 5, 4}},
      {"%y = PAD(%m, i32[2,2] [0,0,1,0]) : f32[2,4]", {0, 1, 2, 3, 0, 4, 5, 6}},
      {"%y = MIRROR_PAD(%m, i32[2,2] [0,0,1,1]) : f32[2,5]", {2, 1, 2, 3, 2, 5, 4, 5, 6, 5}},
      {"%y = MIRROR_PAD(%m, i32[2,2] [0,0,1,1]) {mode=1} : f32[2,5]",
       {1, 1, 2, 3, 3, 4, 4, 5, 6, 6}},
      {"%y = CONCATENATION(%m, f32[2,1] [7,8]) {axis=1} : f32[2,4]", {1, 2, 3, 7, 4, 5, 6, 8}},
      {"%y = PACK(f32[2] [1,2], f32[2] [3,4]) {axis=1, values_count=2} : f32[2,2]", {1, 3, 2, 4}},
      {"%a, %y = UNPACK(%m) {num=2} : f32[3], f32[3]", {4, 5, 6}},
      {"%a, %b, %y = SPLIT(i32[] 1, %m) {num_splits=3} : f32[2,1], f32[2,1], f32[2,1]", {3, 6}},
      {"%y = GATHER(%m, i32[2] [2,0]) {axis=-1} : f32[2,2]", {3, 1, 6, 4}},
      {"%y = GATHER(%m, i32[2,1] [2,0]) {axis=1, batch_dims=1} : f32[2,1]", {3, 4}},
      {"%y = GATHER_ND(%m, i32[2,2] [1,0,0,2]) : f32[2]", {4, 3}},
      {"%y = SUB(%m, f32[2,1] [2,5]) {fused_activation_function=1} : f32[2,3]", {0, 0, 1, 0, 0, 1}},
      {"%y = FLOOR_MOD(i32[2] [-7,7], i32[] 3) : i32[2]", {2, 1}},
      {"%y = DIV(i32[2] [-7,7], i32[] 2) : i32[2]", {-3, 3}},
      {"%y = SELECT(bool[2] [1,0], %m, f32[2,3] [0,0,0,9,9,9]) : f32[2,3]", {1, 2, 3, 9, 9, 9}},
      {"%y = MEAN(%m, i32[1] [0]) : f32[3]", {2.5, 3.5, 4.5}},
      {"%y = ARG_MAX(f32[4] [1,3,3,2], i32[] 0) {output_type=2} : i32[]", {1}},
      {"%y = CUMSUM(%m, i32[] 1) {exclusive=true, reverse=true} : f32[2,3]", {5, 3, 0, 11, 6, 0}},
      {"%y = BATCH_MATMUL(%m, %m) {adj_y=true} : f32[2,2]", {14, 32, 32, 77}},
      {"%y = FULLY_CONNECTED(f32[1,3] [1,0,1], %m, f32[2] [10,20]) : f32[1,2]", {14, 30}},
      {"%y = RANGE(i32[] 2, i32[] 9, i32[] 3) : i32[3]", {2, 5, 8}},
      {"%y = ONE_HOT(i32[2] [1,0], i32[] 2, f32[] 1, f32[] 0) {axis=-1} : f32[2,2]", {0, 1, 1, 0}},
      {"%y = DEQUANTIZE(i8[2,1] quant([0.5,2], [0,0], axis=0) [2,2]) : f32[2,1]", {1, 4}},
  };
  for (const auto& [op, expected] : cases) {
    const absl::StatusOr<std::vector<double>> values = Folded(op);
    ASSERT_THAT(values, IsOk()) << op;
    EXPECT_THAT(*values, ElementsAreArray(expected)) << op;
  }
}

TEST(Fold, LeavesWhatTheKernelWouldFailOn) {
  for (const char* op :
       {"%y = GATHER(%m, i32[1] [2]) : f32[1,3]", "%y = DIV(i32[1] [1], i32[1] [0]) : i32[1]",
        "%y = MUL(i32[1] [65536], i32[1] [65536]) : i32[1]"}) {
    EXPECT_TRUE(absl::IsFailedPrecondition(Folded(op).status())) << op;
  }
}

TEST(Fold, LeavesAnOpWithAnOperandThatDoesNotFitItsResult) {
  EXPECT_FALSE(Folded("%y = CAST(i32[7], %m) : i64[7]").ok());
}

TEST(Fold, LeavesQuantisedArithmetic) {
  EXPECT_FALSE(Folded("%q = const i8[2] quant(0.5, 0) %y = ADD(%q, %q) : i8[2] quant(1, 0)").ok());
}

// [[0,0,1,2],[3,4,0,0]] in blocks of 1 x 2.
ir::Tensor BlockSparse(std::vector<int32_t> columns) {
  ir::Tensor tensor = ir::MakeNumbers(ir::Type::kF32, {4}, {1, 2, 3, 4});
  tensor.set_shape({2, 4});
  tensor.sparsity = std::make_shared<ir::Sparsity>(ir::Sparsity{
      .traversal_order = {0, 1, 2},
      .block_map = {1},
      .levels = {{.dense_size = 2},
                 {.dense = false, .segments = {0, 1, 2}, .indices = std::move(columns)},
                 {.dense_size = 2}}});
  return tensor;
}

TEST(Densify, FillsInTheZeros) {
  EXPECT_THAT(*ReadNumbers(Unwrap(Densify(BlockSparse({1, 0})))),
              ElementsAre(0, 0, 1, 2, 3, 4, 0, 0));
}

TEST(Densify, RefusesAnIndexOutOfRange) {
  EXPECT_THAT(Densify(BlockSparse({2, 0})), IsBadInput("malformed"));
  EXPECT_THAT(Densify(BlockSparse({1})), IsBadInput("malformed"));
}

}  // namespace
}  // namespace litefit::eval
