#pragma once

#include "absl/types/span.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

#define LITEFIT_REWRITE(name) extern const Rewrite name;
#include "core/rewrites/gather/catalogue.inc"
#include "core/rewrites/shape/catalogue.inc"
#include "core/rewrites/workarounds/catalogue.inc"
#undef LITEFIT_REWRITE

// Every rewrite that the loop may try. Of two candidates that score the same, the earlier wins.
absl::Span<const Rewrite* const> LoopRewrites();

}  // namespace litefit::rewrites
