#pragma once

#include "absl/status/status.h"
#include "core/engine/job.h"
#include "core/engine/score.h"

namespace litefit::engine {

// The edits that a pass makes to one graph, and the constants that it reserves for them. They are
// undone and given back when it ends, unless they were committed.
class Transaction {
 public:
  Transaction(Graph& graph, Job& job)
      : graph_(graph), job_(job), start_(graph.mark()), used_(job.budget.used()) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  const Graph::Mark& start() const { return start_; }
  // How the edits so far change the findings and the cost.
  Score Weigh();

  // With nothing journalled.
  void Commit() { is_open_ = false; }
  // Commits and journals the edits as a change to `op`, or journals why they are rolled back. Gives
  // `outcome.ok()`.
  bool Settle(const absl::Status& outcome, const Label& label, OpId op,
              v1::Check check = v1::CHECK_SHAPES);

 private:
  void RollBack();

  Graph& graph_;
  Job& job_;
  const Graph::Mark start_;
  const int64_t used_;
  bool is_open_ = true;
};

}  // namespace litefit::engine
