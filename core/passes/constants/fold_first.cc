// What depends on no input becomes a constant before the loop starts. The loop folds too, but it
// weighs each op alone, and would mend the ops of a long chain where they could all go.
//
//   ADD(x, MUL(CAST(LESS(RANGE, RANGE)), -1e4))  =>  ADD(x, a constant)

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "core/eval/fold.h"
#include "core/passes/pass.h"
#include "core/rewrites/catalogue.h"

namespace litefit::passes {
namespace {

// Weights that are stored small may become this many more bytes of float32.
constexpr int64_t kMaxWideningBytes = 4096;
constexpr int kMaxUndefinedOps = 16;

// What is known of an op that depends on no input.
struct Fixed {
  // Some target objects to it, or to a fixed op that follows from it.
  bool is_needed = false;
  // The largest of the constants that would be left of what follows from it.
  int64_t final_bytes = 0;
};
using FixedOps = std::vector<std::optional<Fixed>>;

bool ReadsOnlyConstants(const Node& node) {
  return std::ranges::all_of(node.op().inputs, [&](TensorId id) {
    return id == ir::kNoTensor || ir::StoredConstant({node.graph(), id});
  });
}

bool HasFixedOps(const Graph& graph) {
  for (OpId id = 0; id < graph.op_id_limit(); ++id) {
    if (graph.is_live(id) && graph.op(id).code != kDequantize && ReadsOnlyConstants({graph, id}))
      return true;
  }
  return false;
}

FixedOps FindFixed(const Graph& graph, const std::vector<OpId>& schedule, const Request& request) {
  FixedOps fixed(graph.op_id_limit());
  const auto is_fixed = [&](Value input) {
    return !input || input.is_constant() || (input.producer() && fixed[input.producer().id()]);
  };
  for (const OpId id : schedule) {
    const Node node(graph, id);
    if (std::ranges::all_of(node.inputs(), is_fixed) &&
        std::ranges::none_of(node.outputs(), &Value::is_graph_output) &&
        ops::SupportFor(node) != ops::Support::kNone)
      fixed[id].emplace();
  }
  for (auto id = schedule.rbegin(); id != schedule.rend(); ++id) {
    if (!fixed[*id]) continue;
    Fixed& own = *fixed[*id];
    own.is_needed = request.HasFinding(graph, *id);
    for (const Value& result : Node(graph, *id).outputs()) {
      for (const OpId reader : graph.consumers(result.id())) {
        own.is_needed |= fixed[reader] && fixed[reader]->is_needed;
        own.final_bytes = std::max(own.final_bytes, fixed[reader] ? fixed[reader]->final_bytes
                                                                  : StoredBytes(result.tensor()));
      }
    }
  }
  return fixed;
}

// The loop has forms that keep them small.
bool WidensWeights(const Node& node, const Fixed& fixed) {
  return std::ranges::any_of(node.inputs(), [&](Value input) {
    return ir::StoredConstant(input) && !input.is_constant() &&
           fixed.final_bytes > StoredBytes(ir::StoredConstant(input).tensor()) + kMaxWideningBytes;
  });
}

// Null if such a fold is not allowed.
const Label* LabelFor(ops::Support support, const Request& request) {
  const bool exact = support == ops::Support::kExact;
  const Label& label = (exact ? rewrites::kFoldConstants : rewrites::kFoldFloatConstants).label;
  const bool allowed =
      exact || (support == ops::Support::kRounding && !request.options.exact_only());
  return allowed && !request.Disables(label.name) ? &label : nullptr;
}

// How closely a choice can be computed through the fixed ops before it that are left, since some of
// their elements are undefined.
ops::Support SupportThrough(const Node& node, int& ops_left) {
  if (--ops_left < 0 || node.code() == kDequantize) return ops::Support::kNone;
  ops::Support support = ops::SupportFor(node);
  for (const Value& input : node.inputs()) {
    if (input && !HasPlainData(input.tensor()))
      support = std::min(support, SupportThrough(input.producer(), ops_left));
  }
  return support;
}

class GraphFolder {
 public:
  GraphFolder(Graph& graph, Job& job) : graph_(graph), job_(job), folded_(graph.tensor_count()) {}

  absl::Status Run() {
    const Graph::Mark start = graph_.mark();
    const std::vector<OpId> schedule = graph_.Schedule();
    const FixedOps fixed = FindFixed(graph_, schedule, job_.request);
    const auto is_folded = [&](TensorId id) { return id != ir::kNoTensor && folded_[id]; };
    for (const OpId id : schedule) {
      const Node node(graph_, id);
      if (!fixed[id] ||
          (!fixed[id]->is_needed && std::ranges::none_of(node.op().inputs, is_folded)))
        continue;
      RETURN_IF_ERROR(job_.monitor.Poll());
      if (node.code() != kDequantize && std::ranges::all_of(node.outputs(), &Value::is_static) &&
          !WidensWeights(node, *fixed[id]) && !eval::GrowsTooMuch(node))
        Fold(node);
    }
    RemoveOpsUnusedSince(graph_, start);
    return absl::OkStatus();
  }

 private:
  void Fold(const Node& node) {
    const bool looks_back = AnyOf<kSelect, kSelectV2>(node.code()) && !ReadsOnlyConstants(node);
    int ops_left = kMaxUndefinedOps;
    const Label* label = LabelFor(
        looks_back ? SupportThrough(node, ops_left) : eval::FoldSupport(node), job_.request);
    const int64_t bytes = eval::FoldedBytes(node);
    if (label == nullptr || !job_.budget.Reserve(bytes).ok()) return;
    absl::StatusOr<std::vector<Tensor>> constants =
        looks_back ? eval::Fold(node) : job_.folder.Fold(node);
    if (!constants.ok()) return job_.budget.Release(bytes);

    Cost saved{.constant_bytes = bytes};
    saved -= CostOf(node);
    BecomeConstants(graph_, node.id(), *std::move(constants));
    for (const TensorId result : node.op().outputs) folded_[result] = true;
    for (const TensorId input : std::set(node.op().inputs.begin(), node.op().inputs.end())) {
      if (input == ir::kNoTensor || IsUsed(graph_, input)) continue;
      const int64_t freed = std::ssize(graph_.tensor(input).data);
      saved.constant_bytes -= freed;
      if (folded_[input]) job_.budget.Release(freed);
    }
    job_.journal.Applied(*label, SiteOf(graph_, node.id()), saved);
  }

  Graph& graph_;
  Job& job_;
  std::vector<bool> folded_;
};

absl::Status FoldFirst(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    if (HasFixedOps(graph)) RETURN_IF_ERROR(GraphFolder(graph, job).Run());
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kFoldFirst = {
    {&rewrites::kFoldConstants.label, &rewrites::kFoldFloatConstants.label},
    FoldFirst,
    Trigger::kGain};

}  // namespace litefit::passes
