#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/fit.h"

namespace litefit::advice {

struct Saving {
  const targets::Target* target;
  targets::Assessment assessment;
};

// The targets that one round of --optimize saves a tenth of their kernels or of their time. That
// trial reads no weights, so the flag may save more. `job` is the call's, which gave `result`.
absl::StatusOr<std::vector<Saving>> PreviewOptimize(const engine::Fitted& result,
                                                    const engine::Job& job);

}  // namespace litefit::advice
