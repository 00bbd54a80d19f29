#pragma once

#include "absl/types/span.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

absl::Span<const Hazard> MldriftHazards();
absl::Span<const Hazard> MldriftLoadHazards();

}  // namespace litefit::targets
