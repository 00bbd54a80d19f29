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
    for (const Node node : LiveNodes(model.graphs[index])) {
      for (const int callee : CalledGraphs(node.op()))
        callers[callee].push_back({index, node.id()});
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
    for (const Node node : LiveNodes(model.graphs[index]))
      std::ranges::copy(CalledGraphs(node.op()), std::back_inserter(roots));
  }
  return reached;
}

bool MayHaveUnseenCalls(const ir::Model& model) {
  return AnyNode(
      model, [](const Node& node) { return node.op().opaque || node.Is(kStablehloCustomCall); });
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
