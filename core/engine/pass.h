#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/engine/job.h"
#include "core/engine/rewrite.h"
#include "core/ir/model.h"

namespace litefit::engine {

// When a pass acts.
enum class Trigger : uint8_t {
  // When an option asks for it. It may then leave a target more work on the CPU.
  kFlag,
  // Whenever it can. It is undone if a target ends worse.
  kGain,
  // On a model that has been changed, to keep that safe.
  kAnyChange,
  // In a round of its own, once nothing else is left to do. That must lower the cost, and no target
  // may end worse.
  kSaving,
};

// A change to the whole model, outside the rewrite loop.
struct Pass {
  // Each label that it can journal. The first names it.
  std::vector<const Label*> labels;
  absl::Status (*run)(ir::Model& model, Job& job);
  Trigger trigger = Trigger::kFlag;
  // The hazards that it was made for.
  absl::Span<const targets::Rule* const> answers;
};

// All that the engine does to a model.
struct Plan {
  // Each in the order in which they run.
  std::vector<const Pass*> before_loop;
  // Of two candidates that score the same, the earlier wins.
  absl::Span<const Rewrite* const> loop;
  std::vector<const Pass*> after_loop;
  // These make a round's result safe for Request::bystanders, at little cost to the accelerator.
  std::vector<const Pass*> for_bystanders;
  // Completes the journal, once the model is final.
  absl::Status (*conclude)(const ir::Model& model, Job& job);
};

}  // namespace litefit::engine
