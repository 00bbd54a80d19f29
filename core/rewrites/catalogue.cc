#include "core/rewrites/catalogue.h"

namespace litefit::rewrites {

absl::Span<const Rewrite* const> LoopRewrites() {
  static constexpr const Rewrite* kAll[] = {
#define LITEFIT_REWRITE(name) &(name),
#include "core/rewrites/catalogue.inc"
#undef LITEFIT_REWRITE
  };
  return kAll;
}

}  // namespace litefit::rewrites
