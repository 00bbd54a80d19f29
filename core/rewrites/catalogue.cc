#include "core/rewrites/catalogue.h"

namespace litefit::rewrites {

absl::Span<const Rewrite* const> LoopRewrites() {
  static constexpr const Rewrite* kAll[] = {
#define LITEFIT_REWRITE(name) &(name),
#include "core/rewrites/shape/catalogue.inc"
#include "core/rewrites/workarounds/catalogue.inc"
// Gathers come last, so that a gather of constants is folded rather than lowered.
#include "core/rewrites/gather/catalogue.inc"
#undef LITEFIT_REWRITE
  };
  return kAll;
}

}  // namespace litefit::rewrites
