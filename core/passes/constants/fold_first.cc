// What depends on no input becomes a constant before the loop starts. The loop folds too, but it
// weighs each op alone, and would mend the ops of a long chain where they could all go.
//
//   ADD(x, MUL(CAST(LESS(RANGE, RANGE)), -1e4))  =>  ADD(x, a constant)

#include <algorithm>
#include <optional>
#include <vector>

#include "core/eval/fold.h"
#include "core/passes/constants/folding.h"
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
    return id == kNoTensor || StoredConstant({node.graph(), id});
  });
}

bool IsFixed(const Node& node) { return node.code() != kDequantize && ReadsOnlyConstants(node); }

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
    return StoredConstant(input) && !input.is_constant() &&
           fixed.final_bytes > StoredBytes(StoredConstant(input).tensor()) + kMaxWideningBytes;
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

const Label* Choose(const Node& node, const Fixed& fixed, const Request& request) {
  if (node.code() == kDequantize || !std::ranges::all_of(node.outputs(), &Value::is_static) ||
      WidensWeights(node, fixed) || eval::GrowsTooMuch(node))
    return nullptr;
  const bool looks_back = node.Is(kSelect, kSelectV2) && !ReadsOnlyConstants(node);
  int ops_left = kMaxUndefinedOps;
  return LabelFor(looks_back ? SupportThrough(node, ops_left) : eval::FoldSupport(node), request);
}

absl::Status FoldFirst(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    if (!AnyNode(graph, IsFixed)) continue;
    const FixedOps fixed = FindFixed(graph, graph.Schedule(), job.request);
    const auto choose = [&](const Node& node, bool follows_a_fold) {
      const std::optional<Fixed>& own = fixed[node.id()];
      return own && (own->is_needed || follows_a_fold) ? Choose(node, *own, job.request) : nullptr;
    };
    RETURN_IF_ERROR(FoldOps(graph, choose, job));
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kFoldFirst = {
    {&rewrites::kFoldConstants.label, &rewrites::kFoldFloatConstants.label},
    FoldFirst,
    Trigger::kGain};

}  // namespace litefit::passes
