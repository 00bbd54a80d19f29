#include "core/report/analysis.h"

#include <gmock/gmock.h>

#include "tests/core/targets/targets_support.h"
#include "tests/core/test_support.h"

namespace litefit::report {
namespace {

using ::testing::ElementsAre;

TEST(Describe, GroupsRepeatsAndPutsTheWorstFirst) {
  std::string body = "%t0 = ADD(%x, f32[4,8]) : f32[4,8]";
  for (int i = 0; i < 7; ++i) {
    absl::StrAppend(&body, " %t", i + 1, " = LOG_SOFTMAX(%t", i, ") : f32[4,8]");
  }
  absl::StrAppend(&body, " %a = ABS(%t7) : f32[4,8] %y = ZEROS_LIKE(%a) : f32[4,8]");
  const ir::Model model = targets::ModelOf("%x: f32[4,8]", body);
  Monitor monitor;
  const v1::Assessment result =
      Unwrap(Describe(model, targets::MldriftTarget().Assess(model, {}), monitor));

  EXPECT_EQ(result.verdict(), v1::VERDICT_WRONG);
  EXPECT_EQ(result.gpu_ops(), 1);
  EXPECT_EQ(result.total_ops(), 10);
  std::vector<std::string> lines;
  for (const v1::Finding& finding : result.findings()) {
    lines.push_back(absl::StrCat(finding.id(), " ", finding.op(), " ", finding.count()));
  }
  ASSERT_THAT(lines, ElementsAre("broadcast-layout ADD 1", "unsupported-op LOG_SOFTMAX 7",
                                 "unsupported-op ZEROS_LIKE 1", "outside-partition  1"));
  ASSERT_EQ(result.findings(1).occurrences_size(), 5);
  const v1::Occurrence& second = result.findings(1).occurrences(1);
  EXPECT_EQ(second.op_index(), 2);
  EXPECT_EQ(second.inputs(0).name(), "t1");
  EXPECT_THAT(second.outputs(0).shape(), ElementsAre(4, 8));
}

TEST(Summarize, GivesTheInterfaceWithPrintableNames) {
  Monitor monitor;
  const v1::ModelSummary summary = Unwrap(Summarize(
      targets::ModelOf(R"(%x: f32[?,8] named "a\x1b")", "%y = ABS(%x) : f32[?,8]"), 99, monitor));
  EXPECT_EQ(summary.size_bytes(), 99);
  EXPECT_EQ(summary.ops(), 1);
  EXPECT_EQ(summary.inputs(0).name(), "a\\x1b");
  EXPECT_THAT(summary.outputs(0).shape(), ElementsAre(-1, 8));
}

}  // namespace
}  // namespace litefit::report
