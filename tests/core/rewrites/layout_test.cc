#include "core/rewrites/layout.h"

#include "gtest/gtest.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kAlone = Layout::kAlone;

Dims Seen(const Dims& shape, const Dims& kinds) { return Layout(shape, kinds).Shape(shape); }

TEST(Layout, GivesALowRankLeadingOnes) { EXPECT_EQ(Seen({5, 8}, {0, 0}), (Dims{1, 1, 5, 8})); }

TEST(Layout, DropsUnitAxesBeforeItMerges) {
  EXPECT_EQ(Seen({2, 1, 3, 1, 4}, {0, 0, 0, 0, 0}), (Dims{1, 2, 3, 4}));
}

TEST(Layout, MergesTheSmallestNeighboursAndSparesTheLastAxis) {
  EXPECT_EQ(Seen({9, 2, 3, 2}, {0, 0, 0, 0}), (Dims{1, 9, 6, 2}));
}

TEST(Layout, KeepsAnAxisThatStandsAlone) {
  const Layout layout({2, 3, 1, 5, 6}, {0, 0, kAlone, 0, 0});
  EXPECT_EQ(layout.Shape({2, 3, 1, 5, 6}), (Dims{1, 6, 1, 30}));
  EXPECT_EQ(layout.Spread({0, 0, 7, 0, 0}, 1), (Dims{1, 1, 7, 1}));
}

TEST(Layout, StaysAboveRank4IfNoAxesMoveTogether) {
  EXPECT_EQ(Layout({2, 3, 4, 5, 6}, {0, 1, 0, 1, 0}).rank(), 5);
}

}  // namespace
}  // namespace litefit::rewrites
