#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "core/engine/fit.h"
#include "litefit/v1/report.pb.h"

namespace litefit::advice {

// Names --optimize, if one round of it saves a target a tenth of its kernels or of its time. That
// trial reads no weights, so the flag may save more. `job` is the call's, which gave `result`.
absl::StatusOr<std::optional<v1::Suggestion>> SuggestOptimize(const engine::Fitted& result,
                                                              const engine::Job& job);

}  // namespace litefit::advice
