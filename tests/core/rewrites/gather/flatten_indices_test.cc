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

}  // namespace
}  // namespace litefit::rewrites
