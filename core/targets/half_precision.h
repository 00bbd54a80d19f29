#pragma once

// The hazards that every runtime has when it computes in fp16. docs/precision.md explains them.

#include <optional>

#include "absl/types/span.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

absl::Span<const Hazard> HalfHazards();
// For a runtime that stores an infinity as NaN, these too.
absl::Span<const Hazard> HalfInfinityHazards();

// Whether the rule is one of these. Its fault lies in the values, so it is not mended by another
// layout, nor by keeping one op on the CPU.
bool IsAboutHalf(const Rule* rule);

// Those of them that a formula breaks by its form, whatever ranges are given.
bool IsAboutAFormula(const Rule* rule);

// For such a rule and an op that breaks it, the value that does.
std::optional<double> ValueThatBreaks(const Rule* rule, const ir::Node& node);

}  // namespace litefit::targets
