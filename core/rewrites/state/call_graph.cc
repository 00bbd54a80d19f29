#include "core/rewrites/state/call_graph.h"

#include <algorithm>
#include <utility>

#include "core/rewrites/new_ports.h"

namespace litefit::rewrites {

std::vector<std::vector<OpRef>> Callers(const ir::Model& model) {
  std::vector<std::vector<OpRef>> callers(model.graphs.size());
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    const ir::Graph& graph = model.graphs[index];
    for (ir::OpId op = 0; op < graph.op_id_limit(); ++op) {
      if (!graph.is_live(op)) continue;
      for (const int callee : CalledGraphs(graph.op(op))) callers[callee].push_back({index, op});
    }
  }
  return callers;
}

std::vector<bool> Reachable(const ir::Model& model, std::vector<int> roots) {
  std::vector<bool> reached(model.graphs.size());
  while (!roots.empty()) {
    const int index = roots.back();
    roots.pop_back();
    if (reached[index]) continue;
    reached[index] = true;
    const ir::Graph& graph = model.graphs[index];
    for (ir::OpId op = 0; op < graph.op_id_limit(); ++op) {
      if (!graph.is_live(op)) continue;
      for (const int callee : CalledGraphs(graph.op(op))) roots.push_back(callee);
    }
  }
  return reached;
}

std::vector<bool> InitGraphs(const ir::Model& model) {
  const auto calls_once = [&](OpRef caller) {
    return model.graphs[caller.graph].op(caller.op).code == ir::OpCode::kCallOnce;
  };
  std::vector<bool> is_init;
  for (const std::vector<OpRef>& callers : Callers(model)) {
    is_init.push_back(!callers.empty() && std::ranges::all_of(callers, calls_once));
  }
  for (const int entry : EntryGraphs(model)) is_init[entry] = false;
  return is_init;
}

void KeepGraphs(const std::vector<int>& order, ir::Model& model) {
  std::vector<int> new_indices(model.graphs.size(), -1);
  std::vector<ir::Graph> kept;
  for (const int index : order) {
    new_indices[index] = static_cast<int>(kept.size());
    kept.push_back(std::move(model.graphs[index]));
  }
  model.graphs = std::move(kept);
  for (ir::Signature& signature : model.signatures) signature.graph = new_indices[signature.graph];
  for (ir::Graph& graph : model.graphs) {
    for (const ir::OpId id : graph.Schedule()) {
      if (CalledGraphs(graph.op(id)).empty()) continue;
      ir::Op call = graph.op(id);
      RenumberCalledGraphs(new_indices, call);
      graph.RemoveOp(id);
      graph.AddOp(std::move(call));
    }
  }
}

}  // namespace litefit::rewrites
