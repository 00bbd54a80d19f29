#pragma once

// The promise that no target ends worse than it began. The loop scores neighbourhoods, but a
// verdict depends on partitioning: moving one op can pull a miscomputed one onto the GPU.

#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/job.h"
#include "core/engine/rewriter.h"
#include "core/ir/model.h"

namespace litefit::engine {

// One per chosen target.
using Assessments = std::vector<targets::Assessment>;

// What lets a target that ran the model rightly end with more on the CPU. Nothing lets it stop
// running rightly.
enum class Excuse : uint8_t {
  kNone,
  // That another target now runs rightly, and did not before.
  kMend,
  // That an option asked for the change.
  kFlag,
};

// A target that ends worse.
struct Harm {
  size_t target = 0;
  bool worse_verdict = false;
  // What the target now fails on or miscomputes, if anything.
  const targets::Rule* hazard = nullptr;
};

std::optional<Harm> FindHarm(const Assessments& before, const Assessments& after, Excuse excuse);
// Why a change was undone.
absl::Status Undone(const Harm& harm, const Request& request);

// Whether for some target the verdict is better, the CPU has less to do, or there are fewer
// findings.
bool IsGain(const Assessments& before, const Assessments& after);

// Runs the loop, and leaves out the changes that would make a target worse than `floor`, which is
// of the model as it comes, renumbered. Both the kept and the undone ones are journalled.
absl::Status RunLoopNeverWorse(ir::Model& model, Catalogue catalogue, const Assessments& floor,
                               Job& job);

}  // namespace litefit::engine
