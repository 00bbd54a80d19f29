#include "core/passes/state/thread_state.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/analysis/call_graph.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"
#include "core/passes/state/copies.h"

namespace litefit::passes {
namespace {

Node At(const ir::Model& model, analysis::OpRef ref) { return {model.graphs[ref.graph], ref.op}; }

// A size in which the values differ becomes dynamic.
absl::StatusOr<Tensor> CommonTensor(const ir::Model& model, const Variable& variable) {
  Values values;
  if (const Value initial = InitialValue(model, variable)) values.push_back(initial);
  for (const analysis::OpRef write : variable.writes) values.push_back(At(model, write).input(1));
  Tensor common = TensorLike(values.front().tensor(), "");
  for (const Value& value : values) {
    if (value.tensor().unranked || value.type() != common.type || value.rank() != common.rank()) {
      return Decline("their values have no one type and rank");
    }
    for (int axis = 0; axis < common.rank(); ++axis) {
      if (value.dim(axis) != common.shape[axis]) common.shape[axis] = kUnknown;
    }
  }
  if (ByteWidth(common.type) == 0) return Decline("they do not hold plain numbers");
  for (const analysis::OpRef read : variable.reads) {
    const Tensor& result = At(model, read).output().tensor();
    if (result.type != common.type) return Decline("they are read as another type");
    common.quantization = result.quantization;
  }
  return common;
}

// Marks the graphs of `accesses` and those that run them. The subgraphs of one op must agree in
// their inputs, so `with_siblings` marks them together.
std::vector<bool> Spread(const ir::Model& model,
                         const std::vector<std::vector<analysis::OpRef>>& callers,
                         const std::vector<analysis::OpRef>& accesses, bool with_siblings) {
  std::vector<bool> marked(model.graphs.size());
  std::vector<int> pending(accesses.size());
  std::ranges::transform(accesses, pending.begin(), &analysis::OpRef::graph);
  while (!pending.empty()) {
    const int graph = pending.back();
    pending.pop_back();
    if (marked[graph]) continue;
    marked[graph] = true;
    for (const analysis::OpRef caller : callers[graph]) {
      pending.push_back(caller.graph);
      if (!with_siblings) continue;
      for (const int sibling : CalledGraphs(At(model, caller).op())) pending.push_back(sibling);
    }
  }
  return marked;
}

// Whether a subgraph that these ops run gives the state back: all do but a loop's condition.
absl::StatusOr<bool> ReturnsState(const ir::Model& model, int graph,
                                  const std::vector<analysis::OpRef>& callers, bool writes) {
  size_t as_condition = 0;
  for (const analysis::OpRef ref : callers) {
    const Op& call = At(model, ref).op();
    if (call.opaque || !AnyOf<kWhile, kIf>(call.code)) {
      return Decline(absl::StrCat("they are used inside ", DisplayName(call)));
    }
    if (call.code == kWhile && CalledGraphs(call).front() == graph) ++as_condition;
  }
  if (as_condition > 0 && (writes || as_condition < callers.size())) {
    return Decline("a loop's condition writes them, or has another use");
  }
  return as_condition == 0;
}

}  // namespace

absl::StatusOr<State> PlanState(const ir::Model& model,
                                const std::vector<std::vector<analysis::OpRef>>& callers,
                                const Variable& variable) {
  if (variable.escapes) return Decline("their handles go where litefit cannot follow");
  if (!variable.initializations.empty() && !InitialValue(model, variable)) {
    return Decline("no one init subgraph gives them a value");
  }
  State state = {.key = variable.key};
  ASSIGN_OR_RETURN(state.tensor, CommonTensor(model, variable));
  std::vector<analysis::OpRef> accesses = variable.reads;
  accesses.insert(accesses.end(), variable.writes.begin(), variable.writes.end());
  state.enters = Spread(model, callers, accesses, /*with_siblings=*/true);
  state.leaves = Spread(model, callers, variable.writes, /*with_siblings=*/false);
  const std::vector<int> entries = analysis::EntryGraphs(model);
  for (int graph = 0; graph < std::ssize(model.graphs); ++graph) {
    if (!state.enters[graph] || callers[graph].empty()) continue;
    if (std::ranges::binary_search(entries, graph)) {
      return Decline("a signature that uses them is also called by another");
    }
    ASSIGN_OR_RETURN(state.leaves[graph],
                     ReturnsState(model, graph, callers[graph], state.leaves[graph]));
  }
  return state;
}

void ThreadStates(const std::vector<State>& states, int index, ir::Model& model) {
  Graph& graph = model.graphs[index];
  std::map<VariableKey, TensorId> current;
  for (const State& state : states) {
    if (!state.enters[index]) continue;
    current[state.key] = graph.AddTensor(TensorLike(state.tensor, state.input_name()));
    AppendInput(model, index, current[state.key]);
  }
  if (current.empty()) return;

  const auto widen = [&](Op call, int callee) {
    for (const State& state : states) {
      if (!state.enters[callee]) continue;
      call.inputs.push_back(current[state.key]);
      const std::string name = absl::StrCat(state.tensor.name, "_", graph.tensor_count());
      call.outputs.push_back(current[state.key] = graph.AddTensor(TensorLike(state.tensor, name)));
    }
    return call;
  };
  Copies copies(graph);
  Op last;
  for (const Node& node : ScheduledNodes(graph)) {
    last.position = std::max(last.position, node.op().position);
    if (node.Is(kWhile, kIf)) {
      graph.ReplaceOp(node.id(), widen(node.op(), CalledGraphs(node.op()).back()));
    }
    const Node handle = HandleOf(node);
    const auto value = handle ? current.find(KeyOf(handle)) : current.end();
    if (value == current.end()) continue;
    graph.RemoveOp(node.id());
    if (node.code() == kAssignVariable) {
      value->second = node.input(1).id();
    } else {
      copies.Add(value->second, node.output().id(), node.op());
    }
  }
  for (const State& state : states) {
    if (!state.leaves[index]) continue;
    Tensor result = TensorLike(state.tensor, state.output_name());
    result.quantization = graph.tensor(current[state.key]).quantization;
    const TensorId output = graph.AddTensor(std::move(result));
    AppendOutput(model, index, output);
    copies.Add(current[state.key], output, last);
  }
  copies.Elide();
}

}  // namespace litefit::passes
