#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

constexpr char kEmbedding[] = R"(
  graph main(%ids: i32[1,6]) -> (%rows) {
    %table = const f32[50,8]
    %rows = GATHER(%table, %ids) {axis=0} : f32[1,6,8]
  })";

TEST(FlattenIndices, WrapsTheGatherInReshapes) {
  const Result result = Rewritten(kEmbedding, "targets: 'mldrift'");
  EXPECT_THAT(result, HasOps("RESHAPE", "GATHER", "RESHAPE"));
  EXPECT_THAT(result, IsFull());
}

TEST(FlattenIndices, KeepsTheGatherFromARuntimeThatWouldFailOnIt) {
  const Result result = Rewritten(kEmbedding);
  EXPECT_EQ(result.Find(OpCode::kGather).op().version, 2);
  EXPECT_EQ(result.assessments[0].verdict, targets::Verdict::kFull);
  EXPECT_EQ(result.assessments[1].verdict, targets::Verdict::kPartial);
}

TEST(FlattenIndices, KeepsADynamicDimension) {
  const Result result = Unwrap(Forced(kFlattenIndices, R"(
    graph main(%ids: i32[?,6]) -> (%rows) {
      %table = const f32[50,8]
      %rows = GATHER(%table, %ids) {axis=0} : f32[?,6,8]
    })"));
  EXPECT_EQ(result.Find(OpCode::kGather).output().shape(), (Dims{ir::kUnknown, 8}));
}

TEST(FlattenIndices, DeclinesTwoDynamicDimensions) {
  EXPECT_THAT(Forced(kFlattenIndices, R"(
    graph main(%ids: i32[?,?]) -> (%rows) {
      %table = const f32[50,8]
      %rows = GATHER(%table, %ids) {axis=0} : f32[?,?,8]
    })"),
              Declines("--input-shape"));
}

TEST(FlattenIndices, CombinesCoordinatesInInt32) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[100,100,6], %at: i32[17,2]) -> (%rows) {
      %rows = GATHER_ND(%x, %at) : f32[17,6]
    })",
                                  "targets: 'mldrift'");
  EXPECT_THAT(result, HasOps("MUL", "SUM", "RESHAPE", "GATHER"));
  EXPECT_EQ(result.Find(OpCode::kSum).output().type(), Type::kI32);
}

TEST(FlattenIndices, TakesAsManyOpsForAnyNumberOfIndices) {
  const Result result = Unwrap(Forced(kFlattenIndices, R"(
    graph main(%x: f32[2,3,50,4], %ids: i64[2,100,100]) -> (%rows) {
      %rows = GATHER(%x, %ids) {axis=-2, batch_dims=1} : f32[2,3,100,100,4]
    })"));
  EXPECT_THAT(result, HasOps("CAST", "RESHAPE", "ADD", "RESHAPE", "RESHAPE", "GATHER", "RESHAPE"));
}

TEST(FlattenIndices, DeclinesADynamicBatchDimension) {
  EXPECT_THAT(Forced(kFlattenIndices, R"(
    graph main(%x: f32[?,9,4], %ids: i32[?,3]) -> (%rows) {
      %rows = GATHER(%x, %ids) {axis=1, batch_dims=1} : f32[?,3,4]
    })"),
              Declines("--input-shape"));
}

TEST(FlattenIndicesAsFloats, StopsWhereTheChosenPrecisionDoes) {
  const auto lookup = [](const std::string& rows) {
    return "graph main(%x: f32[" + rows +
           ",8], %ids: i32[1,6]) -> (%y) { %y = GATHER(%x, %ids) : f32[1,6,8] }";
  };
  EXPECT_THAT(Rewritten(lookup("2049")), IsFull());
  EXPECT_THAT(Forced(kFlattenIndicesAsFloats, lookup("2050")), Declines("cannot hold"));
  EXPECT_THAT(Rewritten(lookup("2050"), "precision: PRECISION_FP32"), IsFull());
}

TEST(FlattenIndicesAsFloats, IsNotSpentOnAGatherThatStaysOnTheCpu) {
  EXPECT_THAT(Rewritten(kEmbedding), HasOps("RESHAPE", "GATHER", "RESHAPE"));
}

TEST(LiftTable, KeepsRuntimeIndicesOffTheLastAxis) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[9,7], %ids: i32[5]) -> (%y) {
      %y = GATHER(%x, %ids) {axis=1} : f32[9,5]
    })");
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.Find(OpCode::kGather).input(0).shape(), (Dims{1, 9, 7, 1}));
}

TEST(DropEmptyGather, LeavesItOutOfAConcatenation) {
  const Result result = Rewritten(R"(
    graph main(%x: f32[9,4]) -> (%y) {
      %none = GATHER(%x, i32[0] []) : f32[0,4]
      %y = CONCATENATION(%x, %none, %x) {axis=0} : f32[18,4]
    })");
  EXPECT_THAT(result, HasOps("CONCATENATION"));
  EXPECT_THAT(result, IsFull());
}

}  // namespace
}  // namespace litefit::rewrites
