#pragma once

// Every rule that a target can cite.

#include "absl/types/span.h"
#include "core/targets/target.h"

namespace litefit::targets::rules {

#define LITEFIT_RULE(name, id, severity, ...) \
  inline constexpr Rule name{id, Severity::severity, __VA_ARGS__};
#include "core/targets/rules.inc"
#undef LITEFIT_RULE

absl::Span<const Rule* const> All();

}  // namespace litefit::targets::rules
