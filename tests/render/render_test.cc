#include "client/render/render.h"

#include "gmock/gmock.h"

namespace litefit::render {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

v1::Report WithWarning(const std::string& warning) {
  v1::Report report;
  report.add_targets()->mutable_before()->set_verdict(v1::VERDICT_PARTIAL);
  report.add_warnings(warning);
  return report;
}

TEST(Render, JsonHasProtoNamesAndZeroValues) {
  const std::string json = Render(WithWarning(""), Format::kJson, {});
  EXPECT_THAT(json, HasSubstr(R"("verdict": "VERDICT_PARTIAL")"));
  EXPECT_THAT(json, HasSubstr(R"("gpu_ops": 0)"));
  EXPECT_THAT(json, HasSubstr(R"("interface_changes": [])"));
}

TEST(Render, TextCannotSteerTheTerminal) {
  EXPECT_THAT(Render(WithWarning("\x1b[2J"), Format::kText, {}), Not(HasSubstr("\x1b")));
}

TEST(Render, MarkupStaysText) {
  EXPECT_THAT(Render(WithWarning("<blink>"), Format::kHtml, {}), HasSubstr("&lt;blink&gt;"));
}

}  // namespace
}  // namespace litefit::render
