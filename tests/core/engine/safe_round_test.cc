// With no flags, OpenGL and Metal are left no worse than they were.

#include "tests/core/rewrites/rewrite_test_support.h"
#include "tests/core/targets/targets_support.h"

namespace litefit::rewrites {
namespace {

using targets::Verdict;
using ::testing::Contains;
using ::testing::HasSubstr;
using ::testing::Property;

// Its parts are ops that OpenGL claims and has no shader for.
constexpr char kLogSoftmax[] =
    "graph g(%x: f32[2,10]) -> (%y) { %y = LOG_SOFTMAX(%x) : f32[2,10] }";

Verdict OnOpenGl(const Result& result) {
  return targets::OpenGlTarget().Assess(result.model, {}).verdict;
}

TEST(SafeRound, MovesAllToTheAcceleratorAndLeavesOpenGlRunning) {
  const Result result = Rewritten(kLogSoftmax, kNoFlags);
  EXPECT_EQ(result.assessments[0].verdict, Verdict::kFull);
  EXPECT_EQ(OnOpenGl(result), Verdict::kPartial);
}

TEST(SafeRound, NamesTheTargetsThatDoBetter) {
  EXPECT_THAT(
      Rewritten(kLogSoftmax, kNoFlags).report.skipped_rewrites(),
      Contains(Property(&v1::SkippedRewrite::reason, HasSubstr("--target mldrift,classic"))));
}

TEST(SafeRound, LeavesOutARuntimeThatWasNotNamed) {
  const Result result = Rewritten(kLogSoftmax, "targets: ['mldrift', 'classic']");
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(OnOpenGl(result), Verdict::kFails);
}

}  // namespace
}  // namespace litefit::rewrites
