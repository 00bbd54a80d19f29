#include "client/cli/plan.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::cli {
namespace {

namespace fs = std::filesystem;

struct FormatName {
  const char* flag;
  const char* extension;
  render::Format format;
};

constexpr FormatName kFormats[] = {{"text", ".txt", render::Format::kText},
                                   {"json", ".json", render::Format::kJson},
                                   {"html", ".html", render::Format::kHtml}};

const FormatName* FindFormat(const std::string& word) {
  for (const FormatName& name : kFormats) {
    if (word == name.flag || word == name.extension) return &name;
  }
  return nullptr;
}

bool IsForEachTarget(const Flags& flags) {
  return flags.command == Command::kRewrite && HasTargetPlace(flags.output + flags.out_dir);
}

absl::Status CheckUsage(const Flags& flags) {
  if (IsForEachTarget(flags) && !flags.node_data.empty())
    return BadInput("--node-data takes one result, and {target} gives several");
  if (HasTargetPlace(flags.report_dir) || std::ranges::any_of(flags.reports, HasTargetPlace))
    return BadInput("one report holds all targets, so only a result's path takes {target}");
  const bool several = flags.models.size() > 1;
  if (flags.command != Command::kAnalyze && flags.output.empty() && flags.out_dir.empty()) {
    return BadInput("say where the result goes, with -o OUT or --out-dir DIR");
  }
  if (several && !flags.output.empty()) return BadInput("several models take --out-dir, not -o");
  if (several && !flags.node_data.empty()) return BadInput("--node-data takes one model");
  if (several && !flags.reports.empty()) {
    return BadInput("several models take --report-dir, not --report");
  }
  if (several && flags.format == "html" && flags.report_dir.empty()) {
    return BadInput("HTML reports of several models take --report-dir");
  }
  if (std::ranges::count(flags.models, "-") > 0 &&
      (several || !flags.out_dir.empty() || !flags.report_dir.empty())) {
    return BadInput("standard input must be the only model, and has no name to use in a folder");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<SavedReport>> NamedReports(const Flags& flags) {
  std::vector<SavedReport> reports;
  for (const std::string& path : flags.reports) {
    if (path.empty()) continue;
    const FormatName* name = FindFormat(absl::AsciiStrToLower(fs::path(path).extension().string()));
    if (name == nullptr) {
      return BadInput("--report takes a file that ends in .json, .html or .txt, not ",
                      Quoted(path));
    }
    reports.push_back({path, name->format});
  }
  if (!flags.node_data.empty()) reports.push_back({flags.node_data, render::Format::kNodeData});
  return reports;
}

fs::path Identity(const std::string& path) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : resolved;
}

// A result may replace its own model, and nothing else that the run reads or writes.
absl::Status CheckCollisions(const std::vector<Job>& jobs) {
  std::map<fs::path, const Job*> models;
  for (const Job& job : jobs) models[Identity(job.model)] = &job;
  std::map<fs::path, const Job*> written;
  for (const Job& job : jobs) {
    std::vector<const std::string*> paths = {&job.output};
    for (const SavedReport& report : job.reports) paths.push_back(&report.path);
    for (const std::string* path : paths) {
      if (path->empty() || *path == "-") continue;
      const fs::path identity = Identity(*path);
      if (!written.emplace(identity, &job).second) {
        return BadInput(Quoted(*path), " would be written twice");
      }
      const bool is_variables = identity.parent_path().filename() == "variables";
      if ((identity.filename() == "saved_model.pb" && models.contains(identity.parent_path())) ||
          (is_variables && models.contains(identity.parent_path().parent_path()))) {
        return BadInput(Quoted(*path), " would overwrite part of the SavedModel");
      }
      const auto model = models.find(identity);
      if (model != models.end() && (model->second != &job || path != &job.output)) {
        return BadInput(Quoted(*path), " would overwrite the model ", Quoted(model->second->model));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

bool HasTargetPlace(absl::string_view path) { return WithTarget(path, "") != path; }

std::string WithTarget(absl::string_view path, absl::string_view target) {
  constexpr absl::string_view kPlace = "{target}";
  const size_t at = absl::AsciiStrToLower(path).find(kPlace.data(), 0, kPlace.size());
  if (at == std::string::npos) return std::string(path);
  return absl::StrCat(path.substr(0, at), target,
                      WithTarget(path.substr(at + kPlace.size()), target));
}

std::string Job::Title() const { return model == "-" ? "" : fs::path(model).filename(); }

bool Plan::NeedsListing() const {
  const auto lists = [](render::Format one) {
    return one == render::Format::kHtml || one == render::Format::kNodeData;
  };
  return lists(format) || std::ranges::any_of(jobs.front().reports, lists, &SavedReport::format);
}

absl::StatusOr<Plan> MakePlan(const Flags& flags) {
  RETURN_IF_ERROR(CheckUsage(flags));
  const FormatName* printed = FindFormat(flags.format);
  if (printed == nullptr) return BadInput("there is no format ", Quoted(flags.format));
  ASSIGN_OR_RETURN(const std::vector<SavedReport> named, NamedReports(flags));

  Plan plan{.format = printed->format, .batch = flags.models.size() > 1 || !flags.out_dir.empty()};
  // One page cannot hold several, so they go to --report-dir alone.
  if (plan.format == render::Format::kHtml && !flags.report_dir.empty()) {
    plan.format = render::Format::kText;
  }
  for (const std::string& model : flags.models) {
    Job job{model, flags.output, named, IsForEachTarget(flags)};
    fs::path name = fs::path(model).filename();
    if (!flags.out_dir.empty()) job.output = flags.out_dir / name;
    if (!flags.report_dir.empty()) {
      job.reports.push_back(
          {flags.report_dir / name.replace_extension(printed->extension), printed->format});
    }
    plan.jobs.push_back(std::move(job));
  }
  RETURN_IF_ERROR(CheckCollisions(plan.jobs));
  return plan;
}

}  // namespace litefit::cli
