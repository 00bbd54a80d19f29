#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

struct Example {
  const Rewrite& rewrite;
  // Of %x and %m, both f32[1,4], and ending in %y.
  std::string body;
  // The ops afterwards, or "no: " and why it declines.
  absl::string_view outcome;
};

constexpr char kSquares[] =
    "%s = SQUARE(%x) : f32[1,4] %t = MEAN(%s, i32[1] [1]) {keep_dims=true} : f32[1,1]"
    "%e = ADD(%t, f32[] 1e-5) : f32[1,1] %r = RSQRT(%e) : f32[1,1]";
constexpr char kCentred[] =
    "%c = MEAN(%x, i32[1] [1]) {keep_dims=true} : f32[1,1] %s = SQUARED_DIFFERENCE(%x, %c) : "
    "f32[1,4]"
    "%t = MEAN(%s, i32[1] [1]) {keep_dims=true} : f32[1,1] %r = SQRT(%t) : f32[1,1] %d = SUB(%x, "
    "%c) : f32[1,4]";
constexpr char kSoftmax[] = "%y = SOFTMAX(%l) {beta=1.0} : f32[1,4]";
constexpr char kRange[] = "input_ranges { name: 'x' least: -1000 most: 1000 }";

// clang-format off
const Example kExamples[] = {
    {kLowerMask, absl::StrCat("%l = ADD(%x, f32[4] [0,0,-1e9,-inf]) : f32[1,4]", kSoftmax), "ADD SOFTMAX"},
    {kLowerMask, absl::StrCat("%h = MUL(%m, f32[] -1e9) : f32[1,4] %l = ADD(%x, %h) : f32[1,4]", kSoftmax), "MUL ABS SUB MUL ADD SOFTMAX"},
    {kLowerMask, absl::StrCat("%t = TANH(%x) : f32[1,4] %l = MUL(%t, f32[] -1e9) : f32[1,4]", kSoftmax), "no: multiplies no mask"},
    {kLowerMask, absl::StrCat("%l = MUL(%x, f32[] 1e9) : f32[1,4]", kSoftmax), "no: multiplies no mask"},
    {kLowerMask, "%y = ADD(%x, f32[4] [0,0,-1e9,-1e9]) : f32[1,4]", "no: no mask of a SOFTMAX"},
    {kLowerMaskOfMaximum, "%l = ADD(%x, f32[4] [0,0,-1e9,-1e9]) : f32[1,4] %y = REDUCE_MAX(%l, i32[1] [1]) : f32[1]", "ADD REDUCE_MAX"},
    {kLowerMaskOfMaximum, "%h = MUL(%m, f32[] -1e9) : f32[1,4] %l = ADD(%x, %h) : f32[1,4] %y = REDUCE_MAX(%l, i32[1] [1]) : f32[1]", "no: masked last axis"},
    {kLowerMildMask, absl::StrCat("%h = MUL(%m, f32[] -1e5) : f32[1,4] %l = ADD(%x, %h) : f32[1,4]", kSoftmax), "MUL REDUCE_MAX SUB ADD SOFTMAX"},
    {kFuseLayerNorm, absl::StrCat(kCentred, "%y = DIV(%d, %r) : f32[1,4]"), "MEAN SUB MEAN SUB MUL MEAN ADD RSQRT MUL"},
    {kFuseLayerNorm, absl::StrCat(kCentred, "%y = DIV(%m, %r) : f32[1,4]"), "no: other uses"},
    {kFuseLayerNorm, absl::StrCat(kSquares, "%y = MUL(%x, %r) : f32[1,4]"), "no: no layer norm"},
    {kMirrorNorm, absl::StrCat(kSquares, "%y = MUL(%x, %r) : f32[1,4]"), "TILE MUL MEAN SUB MUL MEAN ADD RSQRT MUL SLICE"},
    {kMirrorNorm, absl::StrCat(kCentred, "%y = DIV(%d, %r) : f32[1,4]"), "no: no layer norm"},
    {kScaleNormOnce, absl::StrCat(kSquares, "%y = MUL(%x, %r) : f32[1,4]"), "ABS REDUCE_MAX MAXIMUM DIV SQUARE MEAN SQRT MUL MINIMUM MUL SQUARE ADD SQRT MUL ABS MAXIMUM DIV"},
    {kScaleNormForShaders, absl::StrCat(kSquares, "%y = MUL(%x, %r) : f32[1,4]"), "no: the targets reduce"},
    {kScaleNorm, absl::StrCat(kSquares, "%y = MUL(%x, %r) : f32[1,4]"), "ABS REDUCE_MAX MAXIMUM DIV MUL SUM DIV SQUARE ADD RSQRT MUL MUL"},
    {kScaleNorm, "%y = SQRT(%x) : f32[1,4]", "no: no root of plain squares"},
    {kLiftZero, "%e = ADD(%m, f32[] 1e-9) : f32[1,4] %y = DIV(%x, %e) : f32[1,4]", "ADD SIGN ABS SUB ADD DIV"},
    {kLiftZero, "%y = DIV(%x, %m) : f32[1,4]", "no: no epsilon"},
    {kSumAsMean, "%t = SUM(%x, i32[1] [1]) : f32[1] %y = DIV(%t, f32[] 4) : f32[1]", "MEAN"},
    {kSumAsMean, "%t = SUM(%x, i32[1] [1]) : f32[1] %y = MUL(%t, f32[] 40) : f32[1]", "no: nothing makes a mean"},
    {kSumAsMean, "%t = SUM(%x, i32[1] [1]) : f32[1] %y = DIV(%t, %m) : f32[1,4]", "no: nothing makes a mean"},
    {kLowerMildMask, absl::StrCat("%l = ADD(%x, f32[4] [1e5,100001,100002,100003]) : f32[1,4]", kSoftmax), "no: too near"},
    {kGuardExponential, "%e = EXP(%x) : f32[1,4] %s = ADD(%e, f32[] 1) : f32[1,4] %y = LOG(%s) : f32[1,4]", "MAXIMUM ABS NEG EXP ADD LOG ADD"},
    {kGuardExponential, "%e = EXP(%x) : f32[1,4] %s = ADD(%e, f32[] 1) : f32[1,4] %n = MUL(%e, %m) : f32[1,4] %y = DIV(%n, %s) : f32[1,4]", "no: other uses"},
    {kSplitFactor, "%y = MUL(%x, f32[] 1e-7) : f32[1,4]", "MUL MUL"},
    {kSplitFactor, "%y = MUL(%x, f32[] 1e7) : f32[1,4]", "no: does not fit either"},
};
// clang-format on

TEST(Guards, GiveTheirFormOrSayWhyNot) {
  for (const auto& [rewrite, body, outcome] : kExamples) {
    SCOPED_TRACE(absl::StrCat(rewrite.label.name, ": ", body));
    const absl::StatusOr<Result> result =
        Forced(rewrite, absl::StrCat("graph g(%x: f32[1,4], %m: f32[1,4]) -> (%y) {", body, "}"));
    if (absl::string_view reason = outcome; absl::ConsumePrefix(&reason, "no: ")) {
      EXPECT_THAT(result, Declines(std::string(reason)));
    } else {
      EXPECT_EQ(result.ok() ? absl::StrJoin(result->Ops(), " ") : result.status().ToString(),
                outcome);
    }
  }
}

Result WithRange(absl::string_view body) {
  return Rewritten(absl::StrCat("graph g(%x: f32[1,4]) -> (%y) {", body, "}"), kRange);
}

TEST(Rescale, TakesAPowerOutBeforeASquareAndAddsItsLogarithm) {
  const Result result = WithRange(
      "%s = SQUARE(%x) : f32[1,4] %e = ADD(%s, f32[] 1) : f32[1,4] %y = LOG(%e) : f32[1,4]");
  EXPECT_THAT(result, HasOps("MUL", "SQUARE", "ADD", "LOG", "ADD"));
  EXPECT_THAT(result, IsFull());
}

TEST(Rescale, SaysWhatStandsInItsWay) {
  for (const auto& [body, reason] :
       {std::pair("%y = SQUARE(%x) : f32[1,4]", "output of the model"),
        std::pair("%s = SQUARE(%x) : f32[1,4] %y = SIN(%s) : f32[1,4]", "through SIN")}) {
    const Result result = WithRange(body);
    ASSERT_EQ(result.report.skipped_rewrites_size(), 1) << result;
    EXPECT_THAT(result.report.skipped_rewrites(0).reason(), ::testing::HasSubstr(reason));
  }
}

}  // namespace
}  // namespace litefit::rewrites
