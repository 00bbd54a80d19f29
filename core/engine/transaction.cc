#include "core/engine/transaction.h"

#include <utility>

namespace litefit::engine {

Score Transaction::Weigh() {
  ScoredPatch scored = UndoAndScore(graph_, start_, job_.request);
  graph_.Redo(std::move(scored.patch));
  return std::move(scored.score);
}

bool Transaction::Settle(const absl::Status& outcome, const Label& label, OpId op,
                         v1::Check check) {
  const Site site = op == ir::kNoOp ? Site{graph_.origin} : SiteOf(graph_, op);
  if (outcome.ok()) {
    job_.journal.Applied(label, site, ops::CostSince(graph_, start_), check);
    Commit();
  } else {
    job_.journal.Skipped(label, outcome, site);
    RollBack();
  }
  return outcome.ok();
}

void Transaction::RollBack() {
  if (!std::exchange(is_open_, false)) return;
  graph_.Undo(start_);
  job_.budget.Release(job_.budget.used() - used_);
}

}  // namespace litefit::engine
