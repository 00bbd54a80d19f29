#pragma once

#include "core/engine/guard.h"
#include "core/engine/rewriter.h"
#include "core/ir/model.h"

namespace litefit::engine {

// The rewrite loop: improves each op that has a finding, then the ops around each change, until
// nothing more pays. An op that is then still miscomputed or fatal is tried again with the
// partitions known, and at last kept on the CPU. It runs under the guard, and journals both what is
// kept and what is undone. `start` is of the model as it comes, renumbered. With `at_any_cost`,
// the changes may together exceed the allowance.
absl::Status RunLoop(ir::Model& model, Catalogue catalogue, const Assessments& start,
                     bool at_any_cost, Job& job);

// Journals, for each op that still has a finding, what a flag or a limit keeps from mending it,
// and fills Job::remarks. The model ends as it was.
absl::Status ExplainLeftovers(ir::Model& model, const Assessments& assessments, Catalogue catalogue,
                              Job& job);

}  // namespace litefit::engine
