#include "core/analysis/data_flow.h"

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "tests/core/test_support.h"
#include "tests/text_ir/parse.h"

namespace litefit::analysis {
namespace {

using testing::HasSubstr;

absl::Status CheckAgainstASum(absl::string_view body) {
  const auto model = [](absl::string_view ops) {
    return Unwrap(ir::Parse(absl::StrCat("graph main(%a: f32[2], %b: f32[2]) -> (%y) {", ops,
                                         "} signature run(a: %a, b: %b) -> (y: %y)")));
  };
  return CheckDataFlow(model("%y = ADD(%a, %b) : f32[2]"), model(body));
}

TEST(DataFlow, TakesAnotherFormOfTheSameInputs) {
  EXPECT_TRUE(CheckAgainstASum("%n = NEG(%b) : f32[2] %y = SUB(%a, %n) : f32[2]").ok());
}

TEST(DataFlow, NamesAnInputThatIsNoLongerRead) {
  EXPECT_THAT(CheckAgainstASum("%y = ABS(%a) : f32[2]").message(), HasSubstr("no longer depends"));
}

TEST(DataFlow, RefusesAnOutputThatBecameAConstant) {
  EXPECT_FALSE(CheckAgainstASum("%y = const f32[2] [0,0]").ok());
}

}  // namespace
}  // namespace litefit::analysis
