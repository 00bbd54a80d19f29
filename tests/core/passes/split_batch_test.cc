#include <algorithm>
#include <utility>

#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr const char* kOptions = "max_batch: 4 targets: 'mldrift'";

// `body` computes %y from %x.
absl::StatusOr<Result> Split(absl::string_view input, absl::string_view body) {
  return TryRewriting(absl::StrCat("graph main(%x: ", input, ") -> (%y) {", body, "}"), kOptions);
}

TEST(SplitBatch, RunsOneChunkAfterAnother) {
  const Result result = Unwrap(Split("f32[10,2,2,4]", R"(
      %t = TANH(%x) : f32[10,2,2,4]
      %y = SOFTMAX(%t) {beta=1.0} : f32[10,2,2,4])"));
  EXPECT_THAT(result, HasOps("SLICE", "TANH", "SOFTMAX", "SLICE", "TANH", "SOFTMAX", "SLICE",
                             "TANH", "SOFTMAX", "CONCATENATION"));
  EXPECT_THAT(result.Find(OpCode::kTanh, 2).output().shape(), ElementsAre(2, 2, 2, 4));
}

TEST(SplitBatch, PutsADynamicBatchInALoop) {
  const Result result = Unwrap(Split("f32[?,4]", "%y = TANH(%x) : f32[?,4]"));
  EXPECT_TRUE(result.Find(OpCode::kWhile));
  EXPECT_EQ(std::ranges::count(result.Ops(0), "TANH"), 1);
  for (const targets::Assessment& assessment : result.assessments) {
    EXPECT_EQ(assessment.verdict, targets::Verdict::kPartial);
  }
  EXPECT_EQ(std::ranges::count(result.Ops(2), "TANH"), 1);
}

TEST(SplitBatch, NamesTheOpThatCouplesTheRows) {
  constexpr std::pair<const char*, const char*> kCoupled[] = {
      {"CUMSUM", "%y = CUMSUM(%x, i32[] 0) : f32[10,4]"},
      {"REVERSE_V2", "%y = REVERSE_V2(%x, i32[1] [0]) : f32[10,4]"},
      {"GATHER", "%y = GATHER(%x, i32[2] [0,9]) : f32[2,4]"},
      {"PAD", "%y = PAD(%x, i32[2,2] [1,0,0,0]) : f32[11,4]"},
      {"CONCATENATION", "%y = CONCATENATION(%x, %x) : f32[20,4]"},
      {"TILE", "%y = TILE(%x, i32[2] [2,1]) : f32[20,4]"},
      {"RESHAPE", "%y = RESHAPE(%x, i32[2] [5,8]) : f32[5,8]"},
      {"SLICE", "%y = SLICE(%x, i32[2] [1,0], i32[2] [9,4]) : f32[9,4]"},
      {"ARG_MAX", "%y = ARG_MAX(%x, i32[] 0) {output_type=2} : i32[4]"},
      {"BATCH_MATMUL", "%y = BATCH_MATMUL(%x, %x) {adj_y=true} : f32[10,10]"},
      {"FULLY_CONNECTED", "%y = FULLY_CONNECTED(%x, f32[3,8], _) : f32[5,3]"},
      {"SOFTMAX", "%t = TRANSPOSE(%x, i32[2] [1,0]) : f32[4,10]  %y = SOFTMAX(%t) : f32[4,10]"},
      {"REDUCE_MAX", "%m = REDUCE_MAX(%x, i32[] 0) : f32[4]  %y = DIV(%x, %m) : f32[10,4]"},
      {"Mystery", "%y = CUSTOM \"Mystery\"(%x) : f32[10,4]"},
  };
  for (const auto& [op, body] : kCoupled) {
    EXPECT_THAT(Split("f32[10,4]", body), AllOf(IsBadInput(op), IsBadInput("batch of 'x'")));
  }
}

TEST(SplitBatch, RefusesALoopThatWouldMiscountTheRows) {
  EXPECT_THAT(Split("f32[?,4]", R"(
      %shape = SHAPE(%x) {out_type=2} : i32[2]
      %count = CAST(%shape) : f32[2]
      %n = REDUCE_PROD(%count, i32[] 0) : f32[]
      %y = DIV(%x, %n) : f32[?,4])"),
              IsBadInput("computes with the number of rows"));
  EXPECT_THAT(Split("f32[?,4]", R"(
      %shape = SHAPE(%x) {out_type=2} : i32[2]
      %rows = SLICE(%shape, i32[1] [0], i32[1] [1]) : i32[1]
      %flat = RESHAPE(%x, i32[1] [-1]) : f32[?]
      %y = SLICE(%flat, i32[1] [0], %rows) : f32[?])"),
              IsBadInput("does not follow the rows"));
  EXPECT_THAT(Split("f32[?,4]", "%y = ADD(%x, f32[10,4]) : f32[10,4]"),
              IsBadInput("cannot be sliced"));
  EXPECT_THAT(Split("f32[?,4]", "%y = RESHAPE(%x, i32[3] [1,2,2]) : f32[1,2,2]"),
              IsBadInput("RESHAPE"));
}

TEST(SplitBatch, BoundsTheGraphThatItMakes) {
  EXPECT_THAT(Split("f32[2000000000,1]", "%y = TANH(%x) : f32[2000000000,1]"),
              IsBadInput("500000000 chunks"));
}

TEST(SplitBatch, LeavesABatchOfOneWhateverItsOtherAxes) {
  const Result result = Unwrap(Split("f32[1,?,40]", "%y = TANH(%x) : f32[1,?,40]"));
  EXPECT_THAT(result.report.batch_splits(), IsEmpty());
}

TEST(GatherLengths, RefusesInputsThatDoNotFit) {
  const auto tie = [](absl::string_view lengths, absl::string_view name = "n") {
    return TryRewriting(absl::StrCat("graph main(%x: f32[3,4], %n: ", lengths, R"() -> (%y) {
                                     %y = GATHER(%x, i32[1] [0]) : f32[1,4] })"),
                        absl::StrCat("lengths {values: 'x' lengths: '", name, "'}"));
  };
  EXPECT_THAT(tie("i32[3]"), IsOk());
  EXPECT_THAT(tie("f32[3]"), IsBadInput("one integer for each row"));
  EXPECT_THAT(tie("i32[5]"), IsBadInput("5 rows"));
  EXPECT_THAT(tie("i32[3]", "x"), IsBadInput("two different inputs"));
  EXPECT_THAT(tie("i32[3]", "m"), IsBadInput("no input 'm'"));
}

}  // namespace
}  // namespace litefit::rewrites
