#pragma once

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "core/ir/model.h"
#include "core/rewrites/job.h"

namespace litefit::rewrites {

// A change to the whole model, outside the rewrite loop.
struct Pass {
  // Each label that it can journal.
  std::vector<const Label*> labels;
  absl::Status (*run)(ir::Model& model, Job& job);
  // Whether it acts only when an option asks for it, and so may make a target worse.
  bool on_request = true;
};

// Each in the order in which they run.
absl::Span<const Pass* const> PassesBeforeLoop();
absl::Span<const Pass* const> PassesAfterLoop();
// Those before the loop that the loop can give more to do. They run again when it has.
absl::Span<const Pass* const> PassesAroundLoop();

}  // namespace litefit::rewrites
