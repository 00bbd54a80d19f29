#include "core/ir/edit.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace litefit::ir {
namespace {

void Substitute(Graph& graph, OpId id, TensorIds Op::* side, TensorId from, TensorId to) {
  Op copy = graph.op(id);
  std::ranges::replace(copy.*side, from, to);
  graph.ReplaceOp(id, std::move(copy));
}

}  // namespace

bool IsUsed(const Graph& graph, TensorId id) {
  return id != kNoTensor && (graph.IsOutput(id) || !graph.consumers(id).empty());
}

void RedirectReaders(Graph& graph, TensorId from, TensorId to) {
  const absl::Span<const OpId> readers = graph.consumers(from);
  for (const OpId id : std::vector<OpId>(readers.begin(), readers.end())) {
    Substitute(graph, id, &Op::inputs, from, to);
  }
}

void Rename(Graph& graph, TensorId from, TensorId to) {
  Substitute(graph, graph.producer(from), &Op::outputs, from, to);
  RedirectReaders(graph, from, to);
}

void BecomeConstants(Graph& graph, OpId op, std::vector<Tensor> constants) {
  graph.RemoveOp(op);
  for (size_t slot = 0; slot < constants.size(); ++slot) {
    Tensor& result = graph.mutable_tensor(graph.op(op).outputs[slot]);
    result.constant = true;
    result.data = std::move(constants[slot].data);
    result.bounds.reset();
  }
}

void RemoveOpsUnusedSince(Graph& graph, const Graph::Mark& mark) {
  std::vector<OpId> suspects;
  const auto suspect_producers = [&](OpId id) {
    for (const TensorId input : graph.op(id).inputs) {
      if (input != kNoTensor && graph.producer(input) != kNoOp) {
        suspects.push_back(graph.producer(input));
      }
    }
  };
  for (OpId id = mark.ops; id < graph.op_id_limit(); ++id) suspects.push_back(id);
  std::ranges::for_each(graph.RemovedSince(mark), suspect_producers);

  const auto is_used = [&graph](TensorId id) { return IsUsed(graph, id); };
  while (!suspects.empty()) {
    const OpId id = suspects.back();
    suspects.pop_back();
    const Op& op = graph.op(id);
    if (!graph.is_live(id) || std::ranges::any_of(op.outputs, is_used) ||
        graph.HasSideEffects(op)) {
      continue;
    }
    graph.RemoveOp(id);
    suspect_producers(id);
  }
}

void KeepGraphs(const std::vector<int>& order, Model& model) {
  std::vector<int> new_indices(model.graphs.size(), -1);
  std::vector<Graph> kept;
  for (const int index : order) {
    new_indices[index] = static_cast<int>(kept.size());
    kept.push_back(std::move(model.graphs[index]));
  }
  model.graphs = std::move(kept);
  for (Signature& signature : model.signatures) signature.graph = new_indices[signature.graph];
  for (Graph& graph : model.graphs) {
    for (const OpId id : graph.Schedule()) {
      if (CalledGraphs(graph.op(id)).empty()) continue;
      Op call = graph.op(id);
      RenumberCalledGraphs(new_indices, call);
      graph.ReplaceOp(id, std::move(call));
    }
  }
}

}  // namespace litefit::ir
