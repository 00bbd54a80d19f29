// Deliberately wrong rewrites must be caught before they are committed.

#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

template <int kShift>
Candidate GatherAsSlice(const Node& node, Builder& b, const Request& /*request*/) {
  return b.SliceAxis(node.input(0), 0, 1 + kShift, 2);
}

Candidate TransposeAsReshape(const Node& node, Builder& b, const Request& /*request*/) {
  return b.Reshape(node.input(0), node.output().shape());
}

Candidate ClampIndices(const Node& node, Builder& b, const Request& /*request*/) {
  const Value last_but_one = b.Scalar(Type::kI32, static_cast<double>(node.input(0).dim(0) - 2));
  return b.Gather(node.input(0), b.Emit(OpCode::kMinimum, {node.input(1), last_but_one}), 0);
}

absl::StatusOr<Result> Apply(decltype(Rewrite::apply) apply, absl::string_view text) {
  return Forced({{"under-test"}, AnyOp, apply}, text);
}

MATCHER(FailsItsCheck, "") {
  return absl::IsInternal(arg.status()) &&
         arg.status().message().find("check") != std::string::npos;
}

constexpr char kTwoRows[] = R"(
  graph g(%x: f32[5,4]) -> (%y) { %y = GATHER(%x, i32[2] [1,2]) : f32[2,4] })";
constexpr char kLookup[] = R"(
  graph g(%ids: i32[1,4000]) -> (%y) {
    %table = const f32[3000,64]
    %y = GATHER(%table, %ids) : f32[1,4000,64]
  })";

TEST(Compare, ChecksEveryElementOfASmallTensor) {
  EXPECT_EQ(Unwrap(Apply(GatherAsSlice<0>, kTwoRows)).report.rewrites(0).check(),
            v1::CHECK_EVERY_ELEMENT);
  EXPECT_THAT(Apply(GatherAsSlice<1>, kTwoRows), FailsItsCheck());
}

TEST(Compare, SamplesALargeTensor) {
  EXPECT_EQ(Unwrap(Forced(kFlattenIndices, kLookup)).report.rewrites(0).check(), v1::CHECK_SAMPLE);
  EXPECT_THAT(Apply(TransposeAsReshape, R"(
    graph g(%x: f32[9000,9000]) -> (%y) { %y = TRANSPOSE(%x, i32[2] [1,0]) : f32[9000,9000] })"),
              FailsItsCheck());
}

TEST(Compare, ReachesTheLastRowOfATable) {
  EXPECT_THAT(Apply(ClampIndices, kLookup), FailsItsCheck());
}

TEST(Compare, SaysSoWhenItCannotEvaluateAnOp) {
  const Rewrite same = {{"same"},
                        AnyOf<OpCode::kLocalResponseNormalization>,
                        [](const Node& node, Builder& b, const Request&) -> Candidate {
                          return b.Rebuild(node, node.inputs());
                        }};
  const Result result = Unwrap(Forced(same,
                                      "graph g(%x: f32[1,2,2,4]) -> (%y) { %y = "
                                      "LOCAL_RESPONSE_NORMALIZATION(%x) : f32[1,2,2,4] }"));
  EXPECT_EQ(result.report.rewrites(0).check(), v1::CHECK_SHAPES);
}

TEST(Compare, KeepsAWrongRewriteOutOfTheModel) {
  const Rewrite wrong = {{"wrong"}, AnyOf<OpCode::kGather>, GatherAsSlice<1>, {.also = AnyRule}};
  EXPECT_THAT(Looped({&wrong}, kTwoRows, "targets: 'mldrift'"), HasOps("GATHER"));
}

}  // namespace
}  // namespace litefit::rewrites
