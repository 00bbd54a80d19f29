#pragma once

#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "core/engine/job.h"

namespace litefit::engine {

// Changes that were undone and may be made again. Their constants stay reserved while it lives.
class Draft {
 public:
  Draft() = default;
  Draft(Draft&& other) noexcept { *this = std::move(other); }
  // Swaps the two.
  Draft& operator=(Draft&& other) noexcept;
  ~Draft();

  // The graphs must be as the undoing left them.
  void Redo() &&;

 private:
  friend class Transaction;

  Job* job_ = nullptr;
  absl::Span<Graph> graphs_;
  absl::InlinedVector<Graph::Patch, 1> patches_;
  std::vector<Journal::Entry> entries_;
  int64_t reserved_bytes_ = 0;
};

// The edits to some graphs, the constants that are reserved for them, and their entries in the
// journal. Unless it is committed, all are undone when it ends, and only skips and warnings stay.
// Transactions nest.
class Transaction {
 public:
  // With no graphs, for work on a copy of the model.
  explicit Transaction(Job& job, absl::Span<Graph> graphs = {});
  Transaction(Graph& graph, Job& job) : Transaction(job, {&graph, 1}) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { RollBack(); }

  Job& job() const { return job_; }
  // Of the first graph.
  Graph& graph() const { return graphs_.front(); }
  const Graph::Mark& start() const { return starts_.front(); }

  // Each of these ends it. After that, Undo and RollBack do nothing.

  void Commit() { is_open_ = false; }
  // Commits and journals the edits as a change to `op`, or journals why they are rolled back. Gives
  // `outcome.ok()`.
  bool Settle(const absl::Status& outcome, const Label& label, OpId op,
              v1::Check check = v1::CHECK_SHAPES);
  // Takes back skips and warnings too.
  Draft Undo();
  void RollBack();

  // After Undo, makes the changes again and goes on.
  void Reopen(Draft draft);

 private:
  Job& job_;
  const absl::Span<Graph> graphs_;
  absl::InlinedVector<Graph::Mark, 1> starts_;
  const int64_t used_;
  const size_t journalled_;
  bool is_open_ = true;
};

}  // namespace litefit::engine
