#pragma once

// Edits that span several ops. All can be undone, unless they say otherwise.

#include "core/ir/model.h"

namespace litefit::ir {

// Whether an op reads the tensor or the graph returns it.
bool IsUsed(const Graph& graph, TensorId id);

// Every op that reads `from` reads `to` instead.
void RedirectReaders(Graph& graph, TensorId from, TensorId to);

// `to`, which has no producer, takes the place of `from` in every op.
void Rename(Graph& graph, TensorId from, TensorId to);

// Removes the op, and gives its results the data of `constants`. Every other op keeps its id. Not
// undone.
void BecomeConstants(Graph& graph, OpId op, std::vector<Tensor> constants);

// Removes the pure ops that the edits since `mark` added or left without a use.
void RemoveOpsUnusedSince(Graph& graph, const Graph::Mark& mark);

// Removes every pure op without a use.
inline void RemoveUnusedOps(Graph& graph) { RemoveOpsUnusedSince(graph, {}); }

// Keeps the subgraphs in `order`, and renumbers the calls and signatures, which must refer to no
// other.
void KeepGraphs(const std::vector<int>& order, Model& model);

}  // namespace litefit::ir
