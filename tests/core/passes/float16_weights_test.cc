#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kFloat16[] = "float16_weights: true";

// A layer whose weights are all 1 but for the first.
std::string LayerWith(const std::string& first) {
  std::vector<std::string> weights(256, "1");
  weights[0] = first;
  return absl::StrCat("graph main(%x: f32[1,16]) -> (%y) { %w = const f32[16,16] [",
                      absl::StrJoin(weights, ","),
                      "] %y = FULLY_CONNECTED(%x, %w, f32[16]) : f32[1,16] }");
}

TEST(Float16Weights, HalvesWeightsAndReportsTheLargestError) {
  const Result result = Rewritten(LayerWith("1024.25"), kFloat16);
  EXPECT_THAT(result, HasOps("DEQUANTIZE", "FULLY_CONNECTED"));
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.report.rewrites(0).fidelity(), v1::FIDELITY_LOSSY);
  EXPECT_EQ(result.report.rewrites(0).cost().constant_bytes(), -512);
  EXPECT_THAT(result.report.rewrites(0).notes(), ElementsAre(HasSubstr("is 0.25, in 'w'")));
}

TEST(Float16Weights, LeavesWhatWouldOverflowAndWholeNumbersThatWouldRound) {
  for (const auto& [first, reason] :
       {std::pair("70000.5", "overflow"), {"2049", "whole numbers"}}) {
    const Result result = Rewritten(LayerWith(first), kFloat16);
    EXPECT_THAT(result, HasOps("FULLY_CONNECTED"));
    ASSERT_EQ(result.report.skipped_rewrites_size(), 1);
    EXPECT_THAT(result.report.skipped_rewrites(0).reason(), HasSubstr(reason));
  }
}

TEST(Float16Weights, KeepsAGatherOnTheGpu) {
  const Result result = Rewritten(R"(
    graph main(%ids: i32[6]) -> (%rows) {
      %rows = GATHER(f32[500,8], %ids) : f32[6,8]
    })",
                                  "targets: 'mldrift' float16_weights: true");
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.Find(OpCode::kDequantize).input(0).type(), Type::kF16);
  EXPECT_THAT(result.report.rewrites(0).notes(), testing::Contains(HasSubstr("copies its table")));
}

TEST(Float16Weights, LeavesTheOperandsOfACustomOp) {
  EXPECT_THAT(Rewritten(R"(
    graph main(%x: f32[1,16]) -> (%y) {
      %y = CUSTOM "Mine"(%x, f32[16,16]) : f32[1,16]
    })",
                        kFloat16),
              HasOps("Mine"));
}

}  // namespace
}  // namespace litefit::rewrites
