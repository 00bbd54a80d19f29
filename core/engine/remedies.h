#pragma once

// What would mend the findings that a result keeps. Each answer comes from a trial.

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/fit.h"

namespace litefit::engine {

// A change of the options that the user could make.
struct Offer {
  // Such as "with --pin-shapes".
  std::string words;
  std::function<void(v1::Options&)> make;
  // It says that the model runs somewhere else, so it is never joined to another.
  bool changes_device = false;
};

// Of one finding.
struct Remedy {
  // The words of the first offer under which it went away. Empty if there was none.
  std::string works;
  // The rewrites that gave a candidate for its op.
  std::vector<absl::string_view> tried;
};

// By chosen target, then as its assessment lists the findings.
using Remedies = std::vector<std::vector<Remedy>>;

// Whether a trial ended because the model does not suit its flags. That is no error of the call.
inline bool IsUnsuited(const absl::Status& status) {
  return absl::IsInvalidArgument(status) || absl::IsInternal(status);
}

// Fits the result of `job` once more under each offer, and then under all together.
absl::StatusOr<Remedies> FindRemedies(const Plan& plan, const std::vector<Offer>& offers,
                                      const Fitted& result, const Job& job);

}  // namespace litefit::engine
