// The rewrites that steer round a faulty kernel. Their values are tested on the real accelerator.

#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::ElementsAre;

constexpr char kMldrift[] = "targets: 'mldrift'";

TEST(ArgMaxInnerAxis, AppendsAUnitAxis) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[8,10]) -> (%y) { %y = ARG_MAX(%x, i32[] -1) {output_type=2} : i32[8] })",
                                  kMldrift);
  EXPECT_THAT(result, HasOps("RESHAPE", "ARG_MAX", "RESHAPE"));
  EXPECT_THAT(result.Find(OpCode::kArgMax).input(0).shape(), ElementsAre(1, 8, 10, 1));
  EXPECT_THAT(result, IsFull());
}

TEST(ArgMaxInnerAxis, DeclinesAnotherAxis) {
  EXPECT_THAT(Forced(kArgMaxInnerAxis, R"(
    graph main(%x: f32[8,10]) -> (%y) { %y = ARG_MAX(%x, i32[] 0) {output_type=2} : i32[10] })"),
              Declines("last axis"));
}

TEST(MergeBlockBatch, StacksTheImages) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[3,2,3,12]) -> (%y) { %y = DEPTH_TO_SPACE(%x) {block_size=2} : f32[3,4,6,3] })");
  EXPECT_THAT(result.Find(OpCode::kDepthToSpace).input(0).shape(), ElementsAre(1, 6, 3, 12));
  EXPECT_THAT(result, IsFull());
}

TEST(MergeBlockBatch, DeclinesABatchOfOne) {
  EXPECT_THAT(Forced(kMergeBlockBatch, R"(
    graph main(%x: f32[1,2,3,8]) -> (%y) { %y = DEPTH_TO_SPACE(%x) {block_size=2} : f32[1,4,6,2] })"),
              Declines("already"));
}

TEST(PadAsConcat, PadsIntegers) {
  const Result result = Rewritten(R"(
    graph main(%x: i32[1,6]) -> (%y) { %y = PAD(%x, i32[2,2] [0,0,2,1]) : i32[1,9] })",
                                  kMldrift);
  EXPECT_THAT(result, HasOps("CONCATENATION"));
  EXPECT_THAT(result, IsFull());
}

TEST(PadAsConcat, DeclinesADynamicShape) {
  EXPECT_THAT(Forced(kPadAsConcat, R"(
    graph main(%x: i32[?,6]) -> (%y) { %y = PAD(%x, i32[2,2] [0,0,2,1]) : i32[?,9] })"),
              Declines("run time"));
}

constexpr char kGrouped[] = R"(
  graph main(%x: f32[1,5,5,6]) -> (%y) {
    %y = CONV_2D.v6(%x, f32[10,1,1,3], f32[10]) {stride_h=1, stride_w=1} : f32[1,5,5,10]
  })";

TEST(UngroupConvolution, ConvolvesEachGroup) {
  const Result result = Rewritten(kGrouped);
  EXPECT_THAT(result, HasOps("SLICE", "SLICE", "CONV_2D", "CONV_2D", "CONCATENATION"));
  EXPECT_THAT(result, IsFull());
}

TEST(UngroupConvolution, IsNotExact) {
  EXPECT_THAT(Rewritten(kGrouped, "exact_only: true"), HasOps("CONV_2D"));
}

TEST(ValidTransposeConv, CropsTheResult) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[1,3,3,2]) -> (%y) {
      %y = TRANSPOSE_CONV(i32[4] [1,6,6,4], f32[4,3,3,2], %x) {stride_h=2, stride_w=2} : f32[1,6,6,4]
    })");
  EXPECT_THAT(result, HasOps("TRANSPOSE_CONV", "SLICE"));
  EXPECT_THAT(result.Find(OpCode::kSlice).input(0).shape(), ElementsAre(1, 7, 7, 4));
  EXPECT_THAT(result, IsFull());
}

TEST(ValidTransposeConv, DeclinesAKernelSmallerThanItsStride) {
  EXPECT_THAT(Forced(kValidTransposeConv, R"(
    graph main(%x: f32[1,3,3,2]) -> (%y) {
      %y = TRANSPOSE_CONV(i32[4] [1,6,6,4], f32[4,1,1,2], %x) {stride_h=2, stride_w=2} : f32[1,6,6,4]
    })"),
              Declines("smaller"));
}

}  // namespace
}  // namespace litefit::rewrites
