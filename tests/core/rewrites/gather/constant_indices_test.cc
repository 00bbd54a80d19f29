#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/rewrites/gather/factoring.h"
#include "core/rewrites/gather/runs.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Not;
using ::testing::SizeIs;

// Gathers the last axis of x[1,2,3,size] at row(i) for i < count.
template <typename Row>
std::string Picking(int size, int count, const Row& row) {
  std::vector<int> rows(count);
  for (int i = 0; i < count; ++i) rows[i] = row(i);
  return absl::StrCat("graph main(%x: f32[1,2,3,", size, "]) -> (%y) { %y = GATHER(%x, i32[", count,
                      "] [", absl::StrJoin(rows, ","), "]) {axis=3} : f32[1,2,3,", count, "] }");
}

std::string Shuffling(int size) {
  return Picking(size, size, [size](int i) { return (i * i * i + 5 * i * i) % size; });
}

TEST(SplitIntoRuns, FindsStridesOfEverySign) {
  EXPECT_THAT(
      SplitIntoRuns({2, 1, 0, 3, 5, 7, 7, 7, 7, 9}),
      ElementsAre(FieldsAre(2, -1, 3), FieldsAre(3, 2, 3), FieldsAre(7, 0, 3), FieldsAre(9, 1, 1)));
}

TEST(Factor, FindsTheAxesOfAFlatTable) {
  // Columns 1 and 2 of a 3 x 4 matrix, transposed.
  const Factoring found = Factor({1, 5, 9, 2, 6, 10}, {12}, {6});
  EXPECT_THAT(found.axes,
              ElementsAre(FieldsAre(3, ElementsAre(0, 1, 2)), FieldsAre(4, ElementsAre(1, 2))));
  EXPECT_THAT(found.parts, ElementsAre(FieldsAre(2, 1), FieldsAre(3, 0)));
}

TEST(Factor, DoesNotCutWhereASumCarries) {
  EXPECT_THAT(Factor({3, 4, 7, 8}, {3, 4}, {2, 2}).axes,
              ElementsAre(FieldsAre(12, ElementsAre(3, 4, 7, 8))));
}

TEST(FactorIndices, FindsAStridedSlice) {
  EXPECT_THAT(Rewritten(Picking(12, 6, [](int i) { return 1 + 2 * i; }), "targets: 'mldrift'"),
              HasOps("STRIDED_SLICE"));
}

TEST(FactorIndices, FindsUpsampling) {
  EXPECT_THAT(Rewritten(Picking(12, 36, [](int i) { return i / 3; })),
              HasOps("RESHAPE", "TILE", "RESHAPE"));
}

TEST(FactorIndices, FindsAChannelShuffle) {
  EXPECT_THAT(Rewritten(Picking(12, 12, [](int i) { return i % 3 * 4 + i / 3; })),
              HasOps("RESHAPE", "TRANSPOSE", "RESHAPE"));
}

TEST(FactorIndices, SlicesSlidingWindowsByTheirPlaceInTheWindow) {
  const Result result = Rewritten(Picking(67, 96, [](int i) { return i / 3 * 2 + i % 3; }));
  EXPECT_THAT(result.Ops(), Contains("STRIDED_SLICE").Times(3));
  EXPECT_THAT(result, IsFull());
}

TEST(FactorIndices, FlipsALongAxisInFewSlices) {
  const Result result =
      Rewritten(Picking(257, 257, [](int i) { return 256 - i; }), "require_full_gpu: true");
  EXPECT_THAT(result.Ops(), SizeIs(testing::Lt(45)));
  EXPECT_THAT(result.Ops(), Not(Contains("GATHER")));
  EXPECT_EQ(result.report.rewrites(0).check(), v1::CHECK_EVERY_ELEMENT);
}

TEST(FactorIndices, KeepsADynamicBatch) {
  const Result result = Unwrap(Forced(kFactorIndices, R"(
    graph main(%x: f32[?,5,6,4]) -> (%y) {
      %y = GATHER(%x, i32[2] [1,3]) {axis=1} : f32[?,2,6,4]
    })"));
  EXPECT_THAT(result, HasOps("STRIDED_SLICE"));
}

TEST(FactorIndices, DeclinesAnIndexOutOfRange) {
  for (const int index : {-1, 12}) {
    EXPECT_THAT(Forced(kFactorIndices, Picking(12, 2, [index](int i) { return i * index; })),
                Declines("out of range"));
  }
}

TEST(HideIndices, IsTheCheapestFormOfArbitraryIndices) {
  EXPECT_THAT(Rewritten(Shuffling(100), "targets: 'mldrift'"), HasOps("CONCATENATION", "GATHER"));
}

TEST(HideIndices, GoesThroughFloatsForARuntimeWithNoIntegerOps) {
  const Result result = Rewritten(Shuffling(100));
  EXPECT_THAT(result, HasOps("CONCATENATION", "RESHAPE", "CAST", "GATHER"));
  EXPECT_THAT(result, IsFull());
}

TEST(SliceIndexRuns, ServesARuntimeWithNoGather) {
  const Result result = Rewritten(Shuffling(20), "deny_ops: 'GATHER'");
  EXPECT_THAT(result.Applied(), Contains("slice-index-runs"));
  EXPECT_THAT(result, IsFull());
}

TEST(SelectionMatrix, TakesOverWhereSlicesAreTooMany) {
  const Result result = Rewritten(Shuffling(503), "deny_ops: 'GATHER'");
  EXPECT_THAT(result, HasOps("RESHAPE", "FULLY_CONNECTED", "RESHAPE"));
  EXPECT_THAT(result, IsFull());
  EXPECT_THAT(Rewritten(Shuffling(503), "deny_ops: 'GATHER' exact_only: true").Ops(),
              Contains("GATHER"));
}

}  // namespace
}  // namespace litefit::rewrites
