#pragma once

// The search for the fewest flags that give the best verdicts.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/engine/remedies.h"
#include "litefit/v1/options.pb.h"
#include "litefit/v1/report.pb.h"

namespace litefit {

// What a run has shown to be worth a trial.
struct Leads {
  // Of each offer that adds a flag or narrows the targets.
  void Add(const std::vector<engine::Offer>& offers);
  bool HasFlags() const;

  // With each of those flags set.
  v1::Options offered;
  // Each target that may do better alone, with the chosen one that it would stand in for.
  std::map<std::string, std::string> targets;
};

// Rewrites the call's input under other options, and adds to the leads.
using Trial = absl::FunctionRef<absl::StatusOr<v1::Report>(const v1::Options&, Leads&)>;

// `report` and `leads` are those of the run under `options`. Nothing if no trial does better.
absl::StatusOr<std::optional<v1::Suggestion>> Suggest(const v1::Options& options,
                                                      const v1::Report& report, const Leads& leads,
                                                      Trial trial);

}  // namespace litefit
