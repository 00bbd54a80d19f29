#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "client/render/render.h"

namespace litefit::cli {

// One model, and where its result and its report go. An empty path means nowhere.
struct Job {
  std::string model;
  std::string output;
  std::string report;
  render::Format report_format = render::Format::kText;

  // The model's file name.
  std::string Title() const;
};

struct Plan {
  std::vector<Job> jobs;
  render::Format format = render::Format::kText;
  // Each printed report is labelled with its model.
  bool batch = false;

  bool MakesHtml() const;
};

// Refuses flags that do not go together, and files that would overwrite each other. Writes nothing.
absl::StatusOr<Plan> MakePlan(const Flags& flags);

}  // namespace litefit::cli
