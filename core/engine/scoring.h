#pragma once

// Scores the edits of a transaction by their neighbourhood.

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/engine/score.h"
#include "core/engine/transaction.h"

namespace litefit::engine {

// The live ops next to those that were added or removed since `mark`, and that are older than it.
std::vector<OpId> NeighboursOfEdits(const Graph& graph, const Graph::Mark& mark);

struct ScoredDraft {
  Draft draft;
  Score score;
};

// Whether the op has very many operands, and does not stem from the same op as `subject`. To look
// at it again for each of its neighbours would take quadratic time, so it waits for its own turn.
bool IsWideNeighbour(const Graph& graph, OpId op, OpId subject);

// What one op adds to a score.
struct OpScore {
  FindingsByTarget findings;
  double gpu_seconds = 0;
};

// Those of ops in one state of a graph, which serve every candidate that starts from it.
using Baseline = absl::flat_hash_map<OpId, OpScore>;

// Undoes the edits, and scores them. `subject` is the op that they rewrite, if one is.
ScoredDraft UndoAndScore(Transaction& edit, const Request& request, OpId subject,
                         Baseline& baseline);
// How the edits so far change the findings and the cost.
Score Weigh(Transaction& edit);

}  // namespace litefit::engine
