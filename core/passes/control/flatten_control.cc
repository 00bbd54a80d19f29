// No GPU has WHILE or IF. A loop whose counters are constants is written out step by step, and a
// choice computes both branches.
//
//   WHILE(i < 3, h = f(h, x[i]))  =>  f(f(f(h, x[0]), x[1]), x[2])
//   IF(c, f(x), g(x))             =>  SELECT_V2(c, f(x), g(x))

#include <algorithm>

#include "core/analysis/call_graph.h"
#include "core/analysis/range.h"
#include "core/ops/refine.h"
#include "core/passes/constants/folding.h"
#include "core/passes/control/replay.h"
#include "core/passes/control/size_limit.h"
#include "core/passes/pass.h"
#include "core/targets/phone.h"

namespace litefit::passes {
namespace {

constexpr Label kUnroll = {"unroll-loop", "Writes out each step of a loop of a fixed length."};
constexpr Label kHoist = {"hoist-layer",
                          "Applies a layer of an unrolled loop to the inputs of all steps at once.",
                          Fidelity::kRounding};
constexpr Label kChoose = {"select-branches",
                           "Computes both branches of an IF, and selects the results of one."};

// Over all the attempts of a round, so that many endless loops take no longer than a few.
constexpr int64_t kMaxReplayedOps = 10 * kMaxGraphOps;
// A branch pays if it takes less than a hand-off, or than a few times the rest of its graph.
constexpr double kMostExtraWork = 4;

std::optional<bool> KnownFlag(Value flag) {
  const auto numbers = ReadNumbers(flag.tensor());
  if (flag.type() != Type::kBool || !numbers || numbers->size() != 1) return std::nullopt;
  return numbers->front() != 0;
}

Trace TraceOf(absl::Span<const Value> values) {
  Trace trace;
  for (const Value value : values) trace.push_back({value});
  return trace;
}

// Whether the CPU may refuse some of its inputs, as an index out of range or a divisor of 0. The
// IF may be there to keep those away.
bool MayFail(const Node& node) {
  const Values moved = analysis::MovedOperands(node);
  const auto is_suspect = [&](Value x) {
    return x && !x.is_constant() && IsInteger(x.type()) && std::ranges::count(moved, x) == 0;
  };
  return std::ranges::any_of(node.inputs(), is_suspect) &&
         !node.Is(kAdd, kSub, kMul, kCast, kMaximum, kMinimum, kEqual, kNotEqual, kLess, kLessEqual,
                  kGreater, kGreaterEqual, kQuantize, kDequantize, kFullyConnected, kConv2D,
                  kDepthwiseConv2D, kLogistic, kTanh, kSoftmax);
}

// One attempt at one op, with all the loops and branches inside it.
class Flattener final : public Destination {
 public:
  Flattener(const ir::Model& model, Graph& graph, OpId op, Job& job, int64_t& round_left)
      : model_(model),
        graph_(graph),
        job_(job),
        b_(graph, op, job.budget),
        ops_left_(kMaxGraphOps - graph.op_count()),
        round_left_(round_left) {}

  Builder& builder() override { return b_; }

  absl::Status Spend(int64_t ops) override {
    RETURN_IF_ERROR(job_.monitor.Poll());
    round_left_ -= ops;
    ops_left_ -= ops;
    if (ops_left_ < 0 || round_left_ < 0) return TooManyOps();
    return absl::OkStatus();
  }

  absl::StatusOr<Values> Expand(const Node& node, const Values& operands) override {
    const Label& label = node.code() == kWhile ? kUnroll : kChoose;
    if (job_.request.Disables(label.name)) return Decline(absl::StrCat(label.name, " is disabled"));
    if (node.op().opaque || operands.empty() ||
        !std::ranges::all_of(operands, [](Value x) { return x && x.is_static(); }))
      return Decline("the sizes of its operands are not fixed");
    ASSIGN_OR_RETURN(Trace trace,
                     node.code() == kWhile ? Unroll(node, operands) : Choose(node, operands));
    if (trace.size() != node.op().outputs.size())
      return Decline("its subgraph has another number of outputs");
    Values results;
    for (Traced& traced : trace) results.push_back(Read(traced));
    RETURN_IF_ERROR(b_.status());
    if (std::ranges::count(results, Value()) > 0) return Decline("it leaves a result unwritten");
    return results;
  }

  int64_t hoisted_layers() const { return hoisted_layers_; }

 private:
  const Graph& Called(const Node& node, const ir::Option<int64_t>& index) const {
    return model_.graphs[node.option(index)];
  }

  // Runs only the part of the body that the condition depends on.
  absl::StatusOr<int64_t> CountSteps(const Graph& condition, const Graph& body, Trace state) {
    Replay test(condition, *this);
    Replay step(body, *this);
    std::vector<bool> counters = test.Restrict({true});
    for (std::vector<bool> known; known != counters;) {
      RETURN_IF_ERROR(Spend(1));
      known = counters;
      const std::vector<bool> read = step.Restrict(known);
      for (size_t slot = 0; slot < read.size(); ++slot) counters[slot] = known[slot] || read[slot];
    }
    for (int64_t steps = 0;; ++steps) {
      ASSIGN_OR_RETURN(Trace flag, test.Run(state));
      const std::optional<bool> goes_on = KnownFlag(flag.front().value);
      if (!goes_on) return Decline("the number of its steps depends on data");
      if (!*goes_on) return steps;
      ASSIGN_OR_RETURN(state, step.Run(std::move(state)));
    }
  }

  absl::StatusOr<Trace> Unroll(const Node& loop, const Values& operands) {
    const Graph& condition = Called(loop, opt::kCondSubgraphIndex);
    const Graph& body = Called(loop, opt::kBodySubgraphIndex);
    if (condition.outputs().size() != 1 || condition.inputs().size() != operands.size() ||
        body.inputs().size() != operands.size() || body.outputs().size() != operands.size())
      return Decline("its subgraphs do not fit its operands");
    for (const OpId op : condition.Schedule()) {
      if (condition.HasSideEffects(condition.op(op)))
        return Decline("its condition may have side effects");
    }
    Trace state = TraceOf(operands);
    // The count leaves nothing in the graph.
    const int64_t ops_left = ops_left_;
    ASSIGN_OR_RETURN(const int64_t steps, CountSteps(condition, body, state));
    ops_left_ = ops_left;
    Replay step(body, *this);
    if (!job_.request.options.exact_only() && !job_.request.Disables(kHoist.name))
      step.ExpectSteps(steps);
    for (int64_t done = 0; done < steps; ++done) {
      ASSIGN_OR_RETURN(state, step.Run(std::move(state)));
    }
    hoisted_layers_ += step.hoisted_layers();
    return state;
  }

  absl::StatusOr<Trace> Branch(const Graph& branch, const Values& operands) {
    return Replay(branch, *this).Run(TraceOf(absl::MakeConstSpan(operands).subspan(1)));
  }

  absl::StatusOr<Trace> Choose(const Node& choice, const Values& operands) {
    const Graph& if_so = Called(choice, opt::kThenSubgraphIndex);
    const Graph& if_not = Called(choice, opt::kElseSubgraphIndex);
    const Value flag = operands.front();
    if (const std::optional<bool> known = KnownFlag(flag))
      return Branch(*known ? if_so : if_not, operands);
    if (flag.type() != Type::kBool || flag.element_count() != 1)
      return Decline("its condition is not one flag");

    const Graph::Mark start = graph_.mark();
    ASSIGN_OR_RETURN(Trace first, Branch(if_so, operands));
    const double first_work = targets::CpuSeconds(graph_, start.ops);
    ASSIGN_OR_RETURN(Trace second, Branch(if_not, operands));
    const double both = targets::CpuSeconds(graph_, start.ops);
    for (const Node added : LiveNodes(graph_, start.ops)) {
      if (MayFail(added))
        return Decline(absl::StrCat("its ", DisplayName(added.op()),
                                    " could fail in the branch that is not taken"));
    }
    const double dearer = std::max(first_work, both - first_work);
    if (dearer > targets::kHandOffSeconds && !job_.request.options.require_full_gpu() &&
        dearer > kMostExtraWork * (targets::CpuSeconds(graph_) - dearer))
      return Decline("a branch is most of the model's work; --require-full-gpu would always run it",
                     kNeedsCostlyForms);
    if (first.size() != second.size()) return Decline("its branches have different outputs");
    for (size_t slot = 0; slot < first.size(); ++slot) {
      const Value a = Read(first[slot]);
      const Value b = Read(second[slot]);
      if (!a || !b || a.shape() != b.shape() || !SameQuantization(a, b))
        return Decline("its branches give results of different sizes");
      first[slot] = {a == b ? a : b_.Emit(kSelectV2, {b_.Reshape(flag, Dims(a.rank(), 1)), a, b})};
    }
    return first;
  }

  const ir::Model& model_;
  Graph& graph_;
  Job& job_;
  Builder b_;
  int64_t ops_left_;
  int64_t& round_left_;
  int64_t hoisted_layers_ = 0;
};

absl::Status Flatten(Flattener& flattener, Graph& graph, const Node& node) {
  ASSIGN_OR_RETURN(const Values results, flattener.Expand(node, node.inputs()));
  graph.RemoveOp(node.id());
  for (size_t slot = 0; slot < results.size(); ++slot) {
    const Value old = node.output(slot);
    if (!old) continue;
    // Old files record no shape for what a subgraph returns.
    if (old.tensor().unranked && !old.is_graph_output())
      graph.mutable_tensor(old.id()).set_shape(results[slot].shape());
    flattener.builder().Replace(old, results[slot]);
  }
  return flattener.builder().Commit();
}

absl::Status FlattenControl(ir::Model& model, Job& job) {
  if (model.graphs.size() == 1) return absl::OkStatus();
  std::vector<int> bodies;
  int64_t round_left = kMaxReplayedOps;
  for (const int index : analysis::EntryGraphs(model)) {
    Graph& graph = model.graphs[index];
    const size_t earlier = bodies.size();
    // An op whose operand is replaced may get a new id.
    for (const Node node : LiveNodes(graph)) {
      const OpId id = node.id();
      if (bodies.size() > earlier) ops::RefineResults(graph, id);
      if (!node.Is(kWhile, kIf)) continue;
      const Label& label = node.code() == kWhile ? kUnroll : kChoose;
      if (job.request.Disables(label.name)) continue;
      Transaction edit(graph, job);
      Flattener flattener(model, graph, id, job, round_left);
      const bool is_done = edit.Settle(Flatten(flattener, graph, node), label, id);
      RETURN_IF_ERROR(job.monitor.Poll());
      if (!is_done) continue;
      for (int64_t layer = 0; layer < flattener.hoisted_layers(); ++layer)
        job.journal.Applied(kHoist, SiteOf(graph, id));
      std::ranges::copy(CalledGraphs(node.op()), std::back_inserter(bodies));
    }
    if (bodies.size() > earlier) graph.Renumber();
  }
  if (bodies.empty()) return absl::OkStatus();
  DropUnusedBodies(bodies, model);
  return InferAndFoldShapes(model, job);
}

}  // namespace

extern const Pass kFlattenControl = {{&kUnroll, &kHoist, &kChoose}, FlattenControl, Trigger::kGain};

}  // namespace litefit::passes
