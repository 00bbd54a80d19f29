#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/ir/model.h"
#include "core/rewrites/job.h"

namespace litefit::rewrites {

// When a pass acts.
enum class Trigger : uint8_t {
  // When an option asks for it. It may then leave a target more work on the CPU.
  kFlag,
  // Whenever it can. It is undone if a target ends worse.
  kGain,
  // On a model that has been changed, to keep that safe.
  kAnyChange,
};

// A change to the whole model, outside the rewrite loop.
struct Pass {
  // Each label that it can journal. The first names it.
  std::vector<const Label*> labels;
  absl::Status (*run)(ir::Model& model, Job& job);
  Trigger trigger = Trigger::kFlag;
};

// Each in the order in which they run.
absl::Span<const Pass* const> PassesBeforeLoop();
absl::Span<const Pass* const> PassesAfterLoop();

// Completes the journal's account of --max-batch, once the model is final.
absl::Status MeasureSplits(const ir::Model& model, Job& job);

}  // namespace litefit::rewrites
