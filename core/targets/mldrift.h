#pragma once

#include "absl/types/span.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

// Of both builds.
absl::Span<const Hazard> MldriftHazards();
absl::Span<const Hazard> MldriftLoadHazards();

// Of one build alone.
absl::Span<const Hazard> NativeHazards();
absl::Span<const Hazard> WebHazards();

}  // namespace litefit::targets
