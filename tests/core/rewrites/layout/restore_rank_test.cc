#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

TEST(RestoreRank, ReshapesTheSqueezedOperand) {
  const Result result = Rewritten(R"(
    graph main(%a: f32[1,20,32], %b: f32[20,32]) -> (%sum) {
      %sum = ADD(%a, %b) : f32[1,20,32]
    })");
  EXPECT_THAT(result, HasOps("RESHAPE", "ADD"));
  EXPECT_THAT(result, IsFull());
}

TEST(RestoreRank, ReshapesAConstantWithoutAnOp) {
  const Result result = Rewritten(R"(
    graph main(%a: f32[1,20,32]) -> (%sum) {
      %b = const f32[20,32]
      %sum = ADD(%a, %b) : f32[1,20,32]
    })");
  EXPECT_THAT(result, HasOps("ADD"));
  EXPECT_THAT(result, IsFull());
}

TEST(RestoreRank, DeclinesEqualRanks) {
  EXPECT_THAT(Forced(kRestoreRank, R"(
    graph main(%a: f32[2,3], %b: f32[1,3]) -> (%sum) {
      %sum = ADD(%a, %b) : f32[2,3]
    })"),
              Declines("equal"));
}

}  // namespace
}  // namespace litefit::rewrites
