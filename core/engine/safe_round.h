#pragma once

#include "absl/functional/function_ref.h"
#include "core/engine/round.h"

namespace litefit::engine {

using RoundKind = absl::FunctionRef<RoundResult(const Fitted& start)>;

// The round's result if that harms no bystander, and else the best one found that does not.
absl::StatusOr<std::optional<Fitted>> RunSafely(RoundKind round, const Plan& plan,
                                                const Fitted& start, Job& job);

}  // namespace litefit::engine
