#include "client/cli/run.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <optional>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/console.h"
#include "client/cli/in_process.h"
#include "client/cli/plan.h"
#include "client/cli/settings.h"
#include "client/posix.h"
#include "client/render/words.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::cli {
namespace {

using client::OutputFile;

ExitCode ExitCodeFor(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? kBadInput : kServerFailed;
}

absl::StatusOr<client::Client> MakeClient(const ServerFlags& flags) {
  ASSIGN_OR_RETURN(client::Config config, MakeConfig(flags));
  return client::Client::Create(std::move(config));
}

absl::StatusOr<ExitCode> RunHealth(ServerFlags flags) {
  if (flags.servers.empty()) return BadInput("health takes --server HOST:PORT or LITEFIT_SERVER");
  if (flags.timeout == absl::ZeroDuration()) flags.timeout = absl::Seconds(5);
  ASSIGN_OR_RETURN(const client::Client client, MakeClient(flags));
  RETURN_IF_ERROR(client.CheckHealth());
  std::puts("SERVING");
  return kDone;
}

absl::Status MakeFolder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  return error ? client::FileError("make the folder", folder, error.value()) : absl::OkStatus();
}

// Moves the dumps out of the report, into files such as model.tflite.01-loop.txt.
absl::Status SaveDumps(const std::filesystem::path& folder, const Job& job, v1::Report& report) {
  for (int number = 0; const v1::IrDump& dump : report.ir_dumps()) {
    // The name may come from a server.
    const std::string stage = absl::StrReplaceAll(Printable(dump.stage()), {{"/", "_"}});
    const std::string name = absl::StrFormat("%s.%02d-%s.txt", job.Title(), number++, stage);
    ASSIGN_OR_RETURN(const auto file, OutputFile::Create(folder / name));
    RETURN_IF_ERROR(file->Append(dump.text()));
    RETURN_IF_ERROR(file->Commit());
  }
  report.clear_ir_dumps();
  return absl::OkStatus();
}

// Separated by commas. An older server does not fill Report.failed_targets.
std::string TargetsAtOrBelow(v1::Verdict verdict, const v1::Report& report) {
  std::string names;
  for (const v1::TargetReport& target : report.targets()) {
    if (render::Latest(target).verdict() >= verdict) {
      absl::StrAppend(&names, names.empty() ? "" : ", ", target.target());
    }
  }
  return names;
}

// `Engine` is client::Client or InProcess.
template <typename Engine>
class Runner {
 public:
  Runner(const Engine& engine, const Flags& flags, const v1::Options& options, const Plan& plan)
      : engine_(engine), flags_(flags), options_(options), plan_(plan), console_(flags, plan) {}

  absl::StatusOr<ExitCode> RunAll() {
    std::vector<ExitCode> codes(plan_.jobs.size());
    std::atomic<size_t> next = 0;
    const auto work = [&] {
      for (size_t i = next++; i < codes.size(); i = next++) codes[i] = RunOne(plan_.jobs[i]);
    };
    {
      std::vector<std::jthread> helpers(std::min<size_t>(flags_.jobs, codes.size()) - 1);
      for (std::jthread& helper : helpers) helper = std::jthread(work);
      work();
    }
    RETURN_IF_ERROR(console_.Close());
    return std::ranges::max(codes);
  }

 private:
  ExitCode RunOne(const Job& job) {
    absl::StatusOr<v1::Report> report;
    try {
      report = Produce(job);
    } catch (const std::bad_alloc&) {
      report = absl::ResourceExhaustedError("out of memory");
    }
    if (!report.ok()) {
      console_.ShowFailure(job, report.status());
      return ExitCodeFor(report.status());
    }
    console_.ShowReport(job, *report);
    const bool full = options_.require_full_gpu();
    const v1::Verdict bar = full ? v1::VERDICT_PARTIAL : options_.fail_on();
    const std::string failed = TargetsAtOrBelow(bar, *report);
    if (bar == v1::VERDICT_UNSPECIFIED || failed.empty()) return kDone;
    console_.ShowError(
        job, full ? "--require-full-gpu is not met for " + failed
                  : absl::StrCat("--fail-on: ", render::Name(bar), " or worse for ", failed));
    return kVerdictNotMet;
  }

  // By target, or one with no name.
  using Results = std::map<std::string, std::unique_ptr<OutputFile>>;

  // Files are opened as soon as their names are known, and appear after the work.
  absl::StatusOr<v1::Report> Produce(const Job& job) {
    Results results;
    if (!job.is_for_each_target && !job.output.empty()) {
      ASSIGN_OR_RETURN(results[""], OutputFile::Create(job.output));
    }
    std::vector<std::unique_ptr<OutputFile>> saved;
    for (const SavedReport& one : job.reports) {
      ASSIGN_OR_RETURN(saved.emplace_back(), OutputFile::Create(one.path));
    }
    ASSIGN_OR_RETURN(v1::Report report, Call(job, results));
    if (options_.dump_ir()) RETURN_IF_ERROR(SaveDumps(flags_.fit.dump_ir, job, report));
    const render::Style style = {.verbose = flags_.fit.verbose, .title = job.Title()};
    for (size_t index = 0; const SavedReport& one : job.reports) {
      if (one.format == render::Format::kNodeData && !report.parts().empty())
        return BadInput("--node-data takes a .tflite file, and this is a container of them");
      RETURN_IF_ERROR(saved[index++]->Append(render::Render(report, one.format, style)));
    }
    for (const auto& [target, result] : results) RETURN_IF_ERROR(result->Commit());
    for (const auto& file : saved) RETURN_IF_ERROR(file->Commit());
    return report;
  }

  absl::StatusOr<v1::Report> Call(const Job& job, Results& results) {
    const client::ProgressCallback progress = [&](const client::Progress& now) {
      console_.ShowProgress(job, now);
    };
    if (flags_.command == Command::kFreeze) {
      ASSIGN_OR_RETURN(const auto files, client::OpenSavedModel(job.model));
      v1::FreezeOptions options;
      options.set_signature(Printable(absl::StripAsciiWhitespace(flags_.signature)));
      return engine_.Freeze(files, options, *results[""], progress);
    }
    ASSIGN_OR_RETURN(const client::InputFile model, client::InputFile::Open(job.model));
    if (flags_.command == Command::kAnalyze) return engine_.Analyze(model, options_, progress);
    if (!job.is_for_each_target) return engine_.Rewrite(model, options_, *results[""], progress);
    const auto create = [&](const std::string& target) -> absl::StatusOr<client::Sink*> {
      const std::string folder = std::filesystem::path(job.output).parent_path();
      if (HasTargetPlace(folder)) RETURN_IF_ERROR(MakeFolder(WithTarget(folder, target)));
      ASSIGN_OR_RETURN(results[target], OutputFile::Create(WithTarget(job.output, target)));
      return results[target].get();
    };
    return engine_.RewriteForEach(model, options_, create, progress);
  }

  const Engine& engine_;
  const Flags& flags_;
  const v1::Options& options_;
  const Plan& plan_;
  Console console_;
};

absl::Status PrepareOutputs(const Flags& flags) {
  if (flags.output == "-" && isatty(STDOUT_FILENO)) {
    return BadInput("standard output is a terminal; redirect it, or name a file");
  }
  for (const std::string& folder : {flags.out_dir, flags.report_dir, flags.fit.dump_ir}) {
    if (!folder.empty() && !(folder == flags.out_dir && HasTargetPlace(folder)))
      RETURN_IF_ERROR(MakeFolder(folder));
  }
  return absl::OkStatus();
}

absl::StatusOr<ExitCode> RunModels(const Flags& flags) {
  ASSIGN_OR_RETURN(v1::Options options, MakeOptions(flags.fit));
  ASSIGN_OR_RETURN(const Plan plan, MakePlan(flags));
  if (plan.NeedsListing()) options.set_verbose(true);
  // Nothing would show it.
  if (flags.quiet && flags.reports.empty() && flags.report_dir.empty()) options.set_no_advice(true);
  RETURN_IF_ERROR(PrepareOutputs(flags));
  if (flags.server.servers.empty()) {
    return Runner(InProcess(Timeout(flags.server)), flags, options, plan).RunAll();
  }
  ASSIGN_OR_RETURN(const client::Client client, MakeClient(flags.server));
  return Runner(client, flags, options, plan).RunAll();
}

}  // namespace

ExitCode Run(const Flags& flags) {
  if (flags.command == Command::kVerify) {
    PrintError(
        "verify needs LiteRT, and comes with the pip package. In litefit's source folder, run "
        "pip install '.[verify]', and use the litefit that it installs");
    return kBadInput;
  }
  const absl::StatusOr<ExitCode> code =
      flags.command == Command::kHealth ? RunHealth(flags.server) : RunModels(flags);
  if (code.ok()) return *code;
  PrintError(code.status().message());
  return ExitCodeFor(code.status());
}

}  // namespace litefit::cli
