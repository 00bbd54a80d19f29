#pragma once

// The promise that no target ends worse than it began. The loop scores neighbourhoods, but a
// verdict depends on partitioning: moving one op can pull a miscomputed one onto the GPU.

#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/model.h"
#include "core/rewrites/job.h"
#include "core/rewrites/loop/rewriter.h"

namespace litefit::rewrites {

// One per chosen target.
using Assessments = std::vector<targets::Assessment>;

// Whether no verdict is worse, and no target that ran the model leaves the CPU more to do, unless
// that mends a model which failed or was wrong.
bool KeepsThePromise(const Assessments& before, const Assessments& after);

// Whether the verdict is better, the CPU has less to do, or there are fewer findings.
bool IsGain(const targets::Assessment& before, const targets::Assessment& after);

// Runs the loop, and leaves out the changes that would make a target worse than `floor`. Both the
// kept and the undone ones are journalled. Returns the assessments of the model as it is left;
// they are worse than `floor` only if those of the model that came in were.
absl::StatusOr<Assessments> RunLoopNeverWorse(ir::Model& model, Catalogue catalogue,
                                              const Assessments& floor, Job& job);

}  // namespace litefit::rewrites
