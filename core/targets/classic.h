#pragma once

#include "absl/types/span.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

bool ClassicMiscopies(const Tensor& tensor);
absl::Span<const Hazard> ClassicHazards();

// A hazard of the back ends other than OpenCL.
bool EdgeType(const OpView& op);

}  // namespace litefit::targets
