#pragma once

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/job.h"
#include "core/engine/rewriter.h"
#include "core/ir/model.h"

namespace litefit::engine {

// An op that the loop began with: its graph's index, and its lineage.
using Root = std::pair<int, int>;

struct CommittedChange {
  Root root;
  Site site;
  Change change;
};

struct LoopResult {
  std::vector<CommittedChange> changes;
  // One per chosen target, of the model as the loop left it.
  std::vector<targets::Assessment> assessments;
};

// The rewrite loop: improves each op that has a finding, then the ops around each change, until
// nothing more pays. An op that is then still miscomputed or fatal is tried again with the
// partitions known, and at last kept on the CPU. Ops that stem from a `banned` root are left alone.
// `start` is of the model as it comes. Nothing is journalled.
absl::StatusOr<LoopResult> RunLoop(ir::Model& model, const std::vector<targets::Assessment>& start,
                                   Catalogue catalogue, const std::set<Root>& banned, Job& job);

// Journals, for each op that still has a finding, what a flag or a limit keeps from mending it,
// and fills Job::tried. The model ends as it was.
absl::Status ExplainLeftovers(ir::Model& model, const std::vector<targets::Assessment>& assessments,
                              Catalogue catalogue, Job& job);

}  // namespace litefit::engine
