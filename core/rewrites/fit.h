#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/model.h"
#include "core/rewrites/job.h"

namespace litefit::rewrites {

struct Fitted {
  ir::Model model;
  // One per chosen target.
  std::vector<targets::Assessment> assessments;
};

// Runs every pass and the rewrite loop on a copy of `input`, whose assessments are `before`.
// Nothing if there is nothing to gain and no option asks for a change.
absl::StatusOr<std::optional<Fitted>> Fit(const ir::Model& input,
                                          const std::vector<targets::Assessment>& before, Job& job);

// Every name that Fit can put in the journal.
std::vector<std::string> RewriteNames();

}  // namespace litefit::rewrites
