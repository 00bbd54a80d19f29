#pragma once

// The hazards that every runtime has when it computes in fp16. docs/precision.md explains them.

#include <optional>

#include "absl/types/span.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

absl::Span<const Hazard> HalfHazards();
// For a runtime that stores an infinity as NaN, these too.
absl::Span<const Hazard> HalfInfinityHazards();

// For one of these rules and an op that breaks it, the value that does.
std::optional<double> ValueThatBreaks(const Rule* rule, const Node& node);

}  // namespace litefit::targets
