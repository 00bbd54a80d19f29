#pragma once

#include "core/engine/round.h"

namespace litefit::engine {

// The round's result if that harms no bystander, and else the best one found that does not.
absl::StatusOr<std::optional<Fitted>> RunSafely(const Plan& plan, const Fitted& start, bool saving,
                                                Job& job);

}  // namespace litefit::engine
