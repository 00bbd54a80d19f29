#pragma once

#include <set>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/model.h"
#include "core/rewrites/job.h"
#include "core/rewrites/loop/rewriter.h"

namespace litefit::rewrites {

struct CommittedChange {
  Site site;
  Change change;
};

// The rewrite loop: improves each op that has a finding, then the ops around each change, until
// nothing more pays. Ops that stem from a `banned` site are left alone. Nothing is journalled.
absl::StatusOr<std::vector<CommittedChange>> RunLoop(ir::Model& model, Catalogue catalogue,
                                                     const std::set<Site>& banned, Job& job);

// Journals, for each op that still has a finding, what a flag or a limit keeps from mending it.
absl::Status ExplainLeftovers(ir::Model& model, const std::vector<targets::Assessment>& assessments,
                              Catalogue catalogue, Job& job);

}  // namespace litefit::rewrites
