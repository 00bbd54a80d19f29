#pragma once

// Every rule that a target can cite.

#include "core/targets/target.h"

namespace litefit::targets::rules {

#define LITEFIT_RULE(name, id, severity, ...) \
  inline constexpr Rule name{id, Severity::severity, __VA_ARGS__};
#include "core/targets/rules.inc"
#undef LITEFIT_RULE

inline constexpr const Rule* kAll[] = {
#define LITEFIT_RULE(name, ...) &(name),
#include "core/targets/rules.inc"
#undef LITEFIT_RULE
};

}  // namespace litefit::targets::rules
