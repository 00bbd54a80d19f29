#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/engine/pass.h"
#include "core/ir/model.h"

namespace litefit::engine {

// A model as a file gives it, and what the chosen targets make of it.
struct Fitted {
  static Fitted From(ir::Model model, const Request& request);

  // With its shapes refined.
  ir::Model model;
  // One per chosen target.
  std::vector<targets::Assessment> assessments;
};

// Runs the passes and the rewrite loop on a copy of `input`, until they find nothing more to do.
// Nothing if there is nothing to gain and no option asks for a change.
absl::StatusOr<std::optional<Fitted>> Fit(const Plan& plan, const Fitted& input, Job& job);

// Every name that Fit can put in the journal.
std::vector<std::string> RewriteNames(const Plan& plan);

}  // namespace litefit::engine
