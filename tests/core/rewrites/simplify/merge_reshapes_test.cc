#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

TEST(MergeReshapes, MakesOneOfTwo) {
  EXPECT_THAT(Unwrap(Forced(kMergeReshapes, R"(
    graph g(%x: f32[1,8]) -> (%b) {
      %a = RESHAPE(%x, i32[5] [1,1,2,2,2]) : f32[1,1,2,2,2]
      %b = RESHAPE(%a, i32[2] [4,2]) : f32[4,2]
    })")),
              HasOps("RESHAPE"));
}

TEST(MergeReshapes, DropsAPairThatCancelsEvenAtAnOutput) {
  EXPECT_THAT(Unwrap(Forced(kMergeReshapes, R"(
    graph g(%x: f32[1,8]) -> (%c) {
      %a = ABS(%x) : f32[1,8]
      %b = RESHAPE(%a, i32[1] [8]) : f32[8]
      %c = RESHAPE(%b, i32[2] [1,8]) : f32[1,8]
    })")),
              HasOps("ABS"));
}

TEST(MergeReshapes, DeclinesALoneReshape) {
  EXPECT_THAT(Forced(kMergeReshapes, R"(
    graph g(%x: f32[1,8]) -> (%y) { %y = RESHAPE(%x, i32[1] [8]) : f32[8] })"),
              Declines("alone"));
}

}  // namespace
}  // namespace litefit::rewrites
