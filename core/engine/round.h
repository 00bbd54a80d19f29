#pragma once

// One run of the passes and the loop, and the guard that holds it to the chosen targets.

#include <optional>

#include "absl/status/statusor.h"
#include "core/engine/fit.h"
#include "core/engine/guard.h"

namespace litefit::engine {

// Adds the model's text to the report, if that was asked for.
absl::Status Dump(const ir::Model& model, absl::string_view stage, Job& job,
                  absl::string_view comments = {});

// What a round's result is held to.
struct Terms {
  enum Aim : uint8_t { kGain, kAsked, kSaving };

  bool IsMetBy(const Fitted& start, const Fitted& end) const {
    if (aim == kSaving) return IsSaving(start.assessments, end.assessments);
    return aim == kAsked || IsGain(start.assessments, end.assessments);
  }

  Aim aim = kGain;
  Excuse excuse = Excuse::kNone;
};

// A result that meets its terms.
struct Advance {
  Fitted end;
  Terms terms;
};

using RoundResult = absl::StatusOr<std::optional<Advance>>;

// Runs a round under the guard. A flag's own transform may cost a target work, and nothing else
// may. Nothing if there is no gain and nothing was asked for or, when `saving`, if the cost is no
// lower.
RoundResult GuardedRound(const Plan& plan, const Fitted& start, bool saving, Job& job);

// The same for other targets than the chosen ones, by which its result is assessed all the same.
RoundResult RoundFor(const std::vector<const targets::Target*>& targets, const Plan& plan,
                     const ir::Model& start, bool saving, Job& job);

// Plan::for_bystanders alone, with no guard. Nothing if they change nothing.
absl::StatusOr<std::optional<Fitted>> Shield(const Plan& plan, const Fitted& start, Job& job);

// The round's result if that harms no bystander, and else the best one found that does not.
absl::StatusOr<std::optional<Fitted>> RunSafely(const Plan& plan, const Fitted& start, bool saving,
                                                Job& job);

// A result that is better on the chosen targets' fallbacks. Nothing if none is worth its price.
absl::StatusOr<std::optional<Fitted>> MendFallbacks(const Plan& plan, const Fitted& start,
                                                    Job& job);

}  // namespace litefit::engine
