#include "absl/strings/substitute.h"
#include "core/base/status.h"
#include "core/engine/apply.h"
#include "tests/core/rewrites/rewrite_test_support.h"

namespace litefit::rewrites {
namespace {

using targets::Verdict;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// These tests are about the loop, so their rewrites care nothing for values. They replace
// L2_NORMALIZATION, which no runtime takes.
Rewrite Unchecked(Rewrite rewrite) {
  rewrite.holds_for = eval::Seeds::kNone;
  rewrite.purpose.also = AnyRule;
  return rewrite;
}

template <OpCode kCode>
Candidate Become(const Node& node, Builder& b, const Request& /*request*/) {
  return b.Emit(kCode, {node.input(0)});
}

Candidate TwoOps(const Node& node, Builder& b, const Request& /*request*/) {
  return b.Emit(OpCode::kTanh, {b.Emit(OpCode::kTanh, {node.input(0)})});
}

// About 2.4 ms of them.
Candidate ManyKernels(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  for (int step = 0; step < 100; ++step) x = b.Reduce(OpCode::kReduceMax, x, {0});
  return x;
}

Candidate GiveUpLate(const Node& node, Builder& b, const Request& /*request*/) {
  b.Emit(OpCode::kTanh, {node.input(0)});
  return DeclineAloud("--some-flag would help");
}

constexpr auto kOnRefused = AnyOf<OpCode::kL2Normalization>;
const Rewrite kCheap = Unchecked({{"cheap"}, kOnRefused, Become<OpCode::kTanh>});
const Rewrite kDear = Unchecked({{"dear"}, kOnRefused, TwoOps});
const Rewrite kHalfWay =
    Unchecked({{"half-way"}, kOnRefused, Become<OpCode::kLocalResponseNormalization>});
const Rewrite kRestOfWay =
    Unchecked({{"rest-of-way"}, AnyOf<OpCode::kLocalResponseNormalization>, Become<OpCode::kTanh>});
const Rewrite kCostly = Unchecked({{"costly"}, kOnRefused, ManyKernels});
const Rewrite kRounds =
    Unchecked({{"rounds", "", Fidelity::kRounding}, kOnRefused, Become<OpCode::kTanh>});
const Rewrite kGivesUp = Unchecked({{"gives-up"}, kOnRefused, GiveUpLate});

constexpr char kRefused[] =
    "graph g(%x: f32[1,8]) -> (%y) { %y = L2_NORMALIZATION(%x) : f32[1,8] }";

TEST(Loop, TakesTheCheapestCandidate) {
  const Result result = Looped({&kDear, &kCheap}, kRefused);
  EXPECT_THAT(result, HasOps("TANH"));
  EXPECT_THAT(result.Applied(), ElementsAre("cheap"));
}

TEST(Loop, LeavesAnOpThatNoCandidateImproves) {
  EXPECT_THAT(Looped({&kHalfWay, &kGivesUp}, kRefused), HasOps("L2_NORMALIZATION"));
}

TEST(Loop, RepairsWhatACandidateEmitsBeforeScoringIt) {
  const Result result = Looped({&kHalfWay, &kRestOfWay}, kRefused);
  EXPECT_THAT(result, HasOps("TANH"));
  EXPECT_THAT(result.Applied(), ElementsAre("half-way", "rest-of-way"));
}

TEST(Loop, ReportsWhatARewriteCosts) {
  const v1::Cost cost = Looped({&kDear}, kRefused).report.rewrites(0).cost();
  EXPECT_EQ(cost.ops(), 1);
  EXPECT_EQ(cost.bytes_moved(), 2 * 8 * 4);
}

TEST(Loop, TakesACostlyFormOnlyIfTheModelGetsFasterOrWhenRequired) {
  const Result alone = Looped({&kCostly}, kRefused);
  EXPECT_THAT(alone, HasOps("L2_NORMALIZATION"));
  EXPECT_THAT(Looped({&kCostly}, kRefused, "require_full_gpu: true"), IsFull());
  const auto between_layers = [](int rows) {
    return Looped({&kCostly}, absl::Substitute(R"(
      graph g(%x: f32[1,$0,512], %w: f32[1,512,512]) -> (%c) {
        %a = BATCH_MATMUL(%x, %w) : f32[1,$0,512]
        %row = SLICE(%a, i32[3] [0,0,0], i32[3] [1,1,512]) : f32[1,1,512]
        %unit = L2_NORMALIZATION(%row) : f32[1,1,512]
        %b = MUL(%a, %unit) : f32[1,$0,512]
        %c = BATCH_MATMUL(%b, %w) : f32[1,$0,512]
      })",
                                               rows));
  };
  EXPECT_THAT(between_layers(2048), IsFull());
  EXPECT_TRUE(between_layers(2).Find(OpCode::kL2Normalization));
}

TEST(Loop, CopiesNoTableForATargetWhosePartitionsThatDoesNotJoin) {
  // Only mldrift takes the integer ADD, and it needs no copy.
  const Result result = Rewritten(R"(
    graph g(%ids: i32[1,6]) -> (%y) {
      %shifted = ADD(%ids, i32[] 1) : i32[1,6]
      %rows = GATHER(f32[20000,1024], %shifted) : f32[1,6,1024]
      %y = TANH(%rows) : f32[1,6,1024]
    })");
  EXPECT_EQ(result.assessments[0].verdict, Verdict::kFull);
  EXPECT_FALSE(result.Find(OpCode::kConcatenation)) << result;
}

TEST(Loop, ExactOnlyForbidsRounding) {
  EXPECT_THAT(Looped({&kRounds}, kRefused), HasOps("TANH"));
  EXPECT_THAT(Looped({&kRounds}, kRefused, "exact_only: true"), HasOps("L2_NORMALIZATION"));
}

std::string Chain(int ops) {
  std::string text = absl::StrCat("graph g(%t0: f32[1,8]) -> (%t", ops, ") {");
  for (int n = 0; n < ops; ++n)
    absl::StrAppend(&text, " %t", n + 1, " = L2_NORMALIZATION(%t", n, ") : f32[1,8]\n");
  return text + "}";
}

int dear_calls = 0;
Candidate CountedTwoOps(const Node& node, Builder& b, const Request& request) {
  ++dear_calls;
  return TwoOps(node, b, request);
}

TEST(SearchMemo, SpareOpsThatLookAlikeTheRewritesThatLost) {
  const Rewrite counted = Unchecked({{"dear"}, kOnRefused, CountedTwoOps});
  dear_calls = 0;
  EXPECT_THAT(Looped({&counted, &kCheap}, Chain(50)), IsFull());
  EXPECT_LT(dear_calls, 10);
}

Candidate AllButOne(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.op().lineage == 30) return Decline("it differs in what no fingerprint shows");
  return b.Emit(OpCode::kTanh, {node.input(0)});
}

TEST(SearchMemo, GiveWayToAFullSearchWhereTheyDoNotHold) {
  const Rewrite fussy = Unchecked({{"fussy"}, kOnRefused, AllButOne});
  const Result result = Looped({&kDear, &fussy}, Chain(50));
  EXPECT_THAT(result, IsFull());
  EXPECT_EQ(result.Ops().size(), 51);
}

TEST(NeverWorse, UndoesOnlyTheChangeThatPullsAMiscomputedOpOntoTheGpu) {
  const Result result = Looped({&kCheap}, R"(
    graph g(%x: f32[1,8]) -> (%g) {
      %a = L2_NORMALIZATION(%x) : f32[1,8]
      %b = ABS(%a) : f32[1,8]
      %c = EXP(%b) : f32[1,8]
      %d = SIN(%c) : f32[1,8]
      %f = L2_NORMALIZATION(%d) : f32[1,8]
      %g = CUMSUM(%f, i32[] 1) {exclusive=true} : f32[1,8]
    })",
                               "targets: 'mldrift'");
  EXPECT_THAT(result, HasOps("TANH", "ABS", "EXP", "SIN", "L2_NORMALIZATION", "CUMSUM"));
  EXPECT_EQ(result.assessments[0].verdict, Verdict::kPartial);
  ASSERT_EQ(result.report.skipped_rewrites_size(), 1);
  EXPECT_THAT(result.report.skipped_rewrites(0).reason(), HasSubstr("worse verdict"));
  EXPECT_EQ(result.report.skipped_rewrites(0).sites(0).op_index(), 4);
}

template <const Rewrite& kRewrite>
absl::Status Everywhere(ir::Model& model, engine::Job& job) {
  ir::Graph& graph = model.graphs.front();
  for (const ir::OpId op : graph.Schedule()) {
    if (kRewrite.matches(graph.op(op).code)) RETURN_IF_ERROR(Force(graph, op, kRewrite, job));
  }
  return absl::OkStatus();
}

const Rewrite kHarmful = Unchecked(
    {{"harmful"}, AnyOf<OpCode::kAbs, OpCode::kExp>, Become<OpCode::kLocalResponseNormalization>});

TEST(NeverWorse, LeavesOutThePassAtFaultWhereverItStands) {
  const engine::Pass harms = {{&kHarmful.label}, Everywhere<kHarmful>, engine::Trigger::kGain};
  const engine::Pass helps = {{&kCheap.label}, Everywhere<kCheap>, engine::Trigger::kGain};
  const auto nothing = [](const ir::Model&, engine::Job&) { return absl::OkStatus(); };
  for (const auto& order : {std::vector{&harms, &helps}, std::vector{&helps, &harms}}) {
    const Result result = Unwrap(Planned({.before_loop = order, .conclude = nothing}, R"(
      graph g(%x: f32[1,8]) -> (%d) {
        %a = L2_NORMALIZATION(%x) : f32[1,8]
        %b = SIN(%a) : f32[1,8]
        %c = ABS(%b) : f32[1,8]
        %d = EXP(%c) : f32[1,8]
      })"));
    EXPECT_THAT(result, HasOps("TANH", "SIN", "ABS", "EXP"));
    EXPECT_THAT(result.report.skipped_rewrites(),
                ElementsAre(testing::Property(&v1::SkippedRewrite::name, "harmful")));
  }
}

TEST(Fit, LeavesAModelWithNothingToGain) {
  const Result result = Rewritten(R"(
    graph g(%x: f32[1,8]) -> (%b) {
      %a = RESHAPE(%x, i32[2] [2,4]) : f32[2,4]
      %b = RESHAPE(%a, i32[2] [4,2]) : f32[4,2]
    })");
  EXPECT_THAT(result, HasOps("RESHAPE", "RESHAPE"));
  EXPECT_THAT(result.Applied(), IsEmpty());
}

TEST(Fit, RefusesUnknownTargetsAndOps) {
  EXPECT_THAT(TryRewriting(kRefused, "targets: 'metal'"), IsBadInput("mldrift, classic"));
  EXPECT_THAT(TryRewriting(kRefused, "deny_ops: 'GATHR'"), IsBadInput("'GATHR'"));
}

}  // namespace
}  // namespace litefit::rewrites
