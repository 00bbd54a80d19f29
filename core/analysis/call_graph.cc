#include "core/analysis/call_graph.h"

#include <algorithm>
#include <set>

namespace litefit::analysis {

std::vector<int> EntryGraphs(const ir::Model& model) {
  std::set<int> graphs = {0};
  for (const ir::Signature& signature : model.signatures) graphs.insert(signature.graph);
  return {graphs.begin(), graphs.end()};
}

std::vector<std::vector<OpRef>> Callers(const ir::Model& model) {
  std::vector<std::vector<OpRef>> callers(model.graphs.size());
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    const Graph& graph = model.graphs[index];
    for (OpId op = 0; op < graph.op_id_limit(); ++op) {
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
    const Graph& graph = model.graphs[index];
    for (OpId op = 0; op < graph.op_id_limit(); ++op) {
      if (!graph.is_live(op)) continue;
      for (const int callee : CalledGraphs(graph.op(op))) roots.push_back(callee);
    }
  }
  return reached;
}

bool MayHaveUnseenCalls(const ir::Model& model) {
  return std::ranges::any_of(model.graphs, [](const Graph& graph) {
    return std::ranges::any_of(graph.Schedule(), [&](OpId id) {
      return graph.op(id).opaque || graph.op(id).code == kStablehloCustomCall;
    });
  });
}

std::vector<bool> InitGraphs(const ir::Model& model) {
  const auto calls_once = [&](OpRef caller) {
    return model.graphs[caller.graph].op(caller.op).code == kCallOnce;
  };
  std::vector<bool> is_init;
  for (const std::vector<OpRef>& callers : Callers(model)) {
    is_init.push_back(!callers.empty() && std::ranges::all_of(callers, calls_once));
  }
  for (const int entry : EntryGraphs(model)) is_init[entry] = false;
  return is_init;
}

}  // namespace litefit::analysis
