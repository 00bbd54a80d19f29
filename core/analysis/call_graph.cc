#include "core/analysis/call_graph.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/ops/options.h"

namespace litefit::analysis {
namespace {

// Keeps a count of kernels within int64.
constexpr int64_t kMostRuns = 1 << 20;

int64_t LikelySteps(const Node& loop, const ir::Model& model) {
  const int64_t index = loop.option(opt::kCondSubgraphIndex);
  if (!loop.Is(kWhile) || index < 0 || index >= std::ssize(model.graphs)) return 1;
  const Graph& condition = model.graphs[index];
  std::optional<int64_t> least;
  for (const Node test : LiveNodes(condition)) {
    if (!test.Is(kLess)) continue;
    Value limit = test.input(1);
    if (limit.is_graph_input())
      limit = loop.input(std::ranges::find(condition.inputs(), limit.id()) -
                         condition.inputs().begin());
    if (const std::optional<Dims> number = ReadDims(limit.tensor()); number && number->size() == 1)
      least = std::min(number->front(), least.value_or(kMostRuns));
  }
  return std::max<int64_t>(least.value_or(1), 1);
}

}  // namespace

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

std::vector<int64_t> LikelyRuns(const ir::Model& model) {
  std::vector<int64_t> runs(model.graphs.size());
  for (const int entry : EntryGraphs(model)) runs[entry] = 1;
  if (model.graphs.size() == 1) return runs;
  std::vector<size_t> calls_left;
  std::vector<int> ready;
  for (const std::vector<OpRef>& calls : Callers(model)) {
    if (calls.empty()) ready.push_back(static_cast<int>(calls_left.size()));
    calls_left.push_back(calls.size());
  }
  while (!ready.empty()) {
    const int index = ready.back();
    ready.pop_back();
    for (const Node node : LiveNodes(model.graphs[index])) {
      for (const int callee : CalledGraphs(node.op())) {
        runs[callee] = std::min(runs[callee] + runs[index] * LikelySteps(node, model), kMostRuns);
        if (--calls_left[callee] == 0) ready.push_back(callee);
      }
    }
  }
  for (int64_t& count : runs) count = std::max<int64_t>(count, 1);
  return runs;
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
