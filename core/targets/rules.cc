#include "core/targets/rules.h"

namespace litefit::targets::rules {

absl::Span<const Rule* const> All() {
  static constexpr const Rule* kAll[] = {
#define LITEFIT_RULE(name, ...) &(name),
#include "core/targets/rules.inc"
#undef LITEFIT_RULE
  };
  return kAll;
}

}  // namespace litefit::targets::rules
