#pragma once

// Which subgraphs run which.

#include <vector>

#include "core/ir/names.h"

namespace litefit::analysis {

struct OpRef {
  int graph = 0;
  OpId op = kNoOp;
};

// The main graph and the signatures' graphs, in order.
std::vector<int> EntryGraphs(const ir::Model& model);

// By subgraph, the live ops that run it.
std::vector<std::vector<OpRef>> Callers(const ir::Model& model);

// By subgraph, whether it is one of `roots` or is run by one, however indirectly.
std::vector<bool> Reachable(const ir::Model& model, std::vector<int> roots);

// By subgraph, how often it runs in one call of each entry. A loop is taken to count up to the
// least constant that its condition compares with. It counts once if there is none.
std::vector<int64_t> LikelyRuns(const ir::Model& model);

// By subgraph, whether it runs through CALL_ONCE and in no other way.
std::vector<bool> InitGraphs(const ir::Model& model);

// Whether an op that we do not know may hold a subgraph's number, which must then stay as it is.
bool MayHaveUnseenCalls(const ir::Model& model);

}  // namespace litefit::analysis
