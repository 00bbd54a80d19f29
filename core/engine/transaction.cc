#include "core/engine/transaction.h"

#include <utility>

namespace litefit::engine {

Draft& Draft::operator=(Draft&& other) noexcept {
  std::swap(job_, other.job_);
  std::swap(graphs_, other.graphs_);
  patches_.swap(other.patches_);
  entries_.swap(other.entries_);
  std::swap(reserved_bytes_, other.reserved_bytes_);
  return *this;
}

Draft::~Draft() {
  if (reserved_bytes_ > 0) job_->budget.Release(reserved_bytes_);
}

void Draft::Redo() && {
  for (size_t index = 0; Graph::Patch& patch : patches_) graphs_[index++].Redo(std::move(patch));
  for (Journal::Entry& entry : entries_) job_->journal.Add(std::move(entry));
  reserved_bytes_ = 0;
}

Transaction::Transaction(Job& job, absl::Span<Graph> graphs)
    : job_(job), graphs_(graphs), used_(job.budget.used()), journalled_(job.journal.size()) {
  for (const Graph& graph : graphs) starts_.push_back(graph.mark());
}

bool Transaction::Settle(const absl::Status& outcome, const Label& label, OpId op,
                         v1::Check check) {
  const Site site = op == kNoOp ? Site{graph().origin} : SiteOf(graph(), op);
  if (outcome.ok()) {
    job_.journal.Applied(label, site, ops::CostSince(graph(), start()), check);
    Commit();
  } else {
    job_.journal.Skipped(label, outcome, site);
    RollBack();
  }
  return outcome.ok();
}

Draft Transaction::Undo() {
  Draft draft;
  if (!std::exchange(is_open_, false)) return draft;
  draft.job_ = &job_;
  draft.graphs_ = graphs_;
  for (size_t index = 0; Graph& graph : graphs_)
    draft.patches_.push_back(graph.Undo(starts_[index++]));
  draft.entries_ = job_.journal.Cut(journalled_);
  draft.reserved_bytes_ = job_.budget.used() - used_;
  return draft;
}

void Transaction::RollBack() {
  Draft draft = Undo();
  for (Journal::Entry& entry : draft.entries_) {
    if (entry.kind > Journal::Entry::kDetail) job_.journal.Add(std::move(entry));
  }
}

void Transaction::Reopen(Draft draft) {
  std::move(draft).Redo();
  is_open_ = true;
}

}  // namespace litefit::engine
