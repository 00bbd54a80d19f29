#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/flags.h"
#include "client/render/render.h"

namespace litefit::cli {

// In any letter case.
bool HasTargetPlace(absl::string_view path);
std::string WithTarget(absl::string_view path, absl::string_view target);

struct SavedReport {
  std::string path;
  render::Format format = render::Format::kText;
};

// One model, and where its result and its reports go.
struct Job {
  std::string model;
  // Empty means nowhere.
  std::string output;
  std::vector<SavedReport> reports;

  // Whether `output` has a place for each target's name.
  bool is_for_each_target = false;

  // The model's file name.
  std::string Title() const;
};

struct Plan {
  std::vector<Job> jobs;
  render::Format format = render::Format::kText;
  // Each printed report is labelled with its model.
  bool batch = false;

  // A page and an overlay name each op.
  bool NeedsListing() const;
};

// Refuses flags that do not go together, and files that would overwrite each other. Writes nothing.
absl::StatusOr<Plan> MakePlan(const Flags& flags);

}  // namespace litefit::cli
