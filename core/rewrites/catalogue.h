#pragma once

#include "absl/types/span.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

#define LITEFIT_REWRITE(name) extern const Rewrite name;
#include "core/rewrites/catalogue.inc"
#undef LITEFIT_REWRITE

// Only for --gather-strategy.
extern const Rewrite kSlicePerIndex;
extern const Rewrite kForcedOneHot;
extern const Rewrite kForcedSelectionMatrix;

// Every rewrite that the loop may try.
absl::Span<const Rewrite* const> LoopRewrites();

}  // namespace litefit::rewrites
