#include "core/pipeline.h"

#include <optional>
#include <utility>

#include "core/advice/advisor.h"
#include "core/advice/savings.h"
#include "core/analysis/data_flow.h"
#include "core/base/status.h"
#include "core/each_model.h"
#include "core/engine/fit.h"
#include "core/engine/other_targets.h"
#include "core/ir/verifier.h"
#include "core/ops/refine.h"
#include "core/passes/plan.h"
#include "core/passes/ranges.h"
#include "core/report/analysis.h"
#include "core/report/listing.h"
#include "core/report/parts.h"
#include "core/saved_model/freeze.h"
#include "core/tflite/reader.h"
#include "core/tflite/writer.h"

namespace litefit {
namespace {

using containers::Member;

const std::vector<std::string>& RewriteNames() {
  static const auto& names = *new std::vector(engine::RewriteNames(passes::StandardPlan()));
  return names;
}

// A model as it came, and what the chosen targets make of it.
struct Input {
  engine::Request request;
  engine::Fitted file;
};

absl::StatusOr<Input> ReadAndAssess(const Member& member, const v1::Options& options,
                                    Monitor& monitor) {
  ASSIGN_OR_RETURN(engine::Request request, engine::Request::From(options, RewriteNames()));
  monitor.BeginPhase("read");
  ASSIGN_OR_RETURN(ir::Model model, tflite::Read(member.bytes, monitor));
  model.is_for_litert_lm = request.settings.is_for_litert_lm = member.loader == Member::kLitertLm;
  model.is_fed_by_library |= member.loader != Member::kApp;
  request.settings.stays_on_cpu = member.stays_on_cpu;
  RETURN_IF_ERROR(ir::Verify(model));
  RETURN_IF_ERROR(passes::CheckRanges(model, member.bytes, options));
  for (int index = 0; Graph& graph : model.graphs) graph.origin = index++;

  monitor.BeginPhase("analyze");
  RETURN_IF_ERROR(monitor.Poll());
  engine::Fitted assessed = engine::Fitted::From(std::move(model), request);
  return Input{std::move(request), std::move(assessed)};
}

absl::StatusOr<v1::ModelSummary> Summarize(const report::AssessedFile& file,
                                           const engine::Request& request, Monitor& monitor) {
  ASSIGN_OR_RETURN(v1::ModelSummary summary,
                   report::Summarize(file.model, file.size_bytes, monitor));
  if (request.options.verbose()) {
    ASSIGN_OR_RETURN(*summary.mutable_listing(), report::List(file, request.targets, monitor));
  }
  return summary;
}

v1::TargetReport NewEntry(const targets::Target& target) {
  v1::TargetReport entry;
  entry.set_target(std::string(target.name()));
  entry.set_runtime_version(std::string(target.identity().version));
  if (target.identity().from_source) entry.set_from_source(true);
  if (const targets::Target* fallback = targets::FindTarget(target.identity().fallback))
    *entry.mutable_fallback() = NewEntry(*fallback);
  return entry;
}

// Fills one side of each target's entry, and of its fallback's.
absl::Status DescribeTargets(const ir::Model& model,
                             absl::Span<const targets::Assessment> assessments,
                             v1::Assessment* (v1::TargetReport::*side)(),
                             const targets::Settings& settings, Monitor& monitor,
                             v1::Report& report) {
  for (size_t index = 0; v1::TargetReport& entry : *report.mutable_targets()) {
    ASSIGN_OR_RETURN(*(entry.*side)(), report::Describe(model, assessments[index++], monitor));
    if (!entry.has_fallback()) continue;
    const targets::Target& fallback = *targets::FindTarget(entry.fallback().target());
    targets::Assessment own = fallback.Assess(model, settings);
    own.cost = fallback.EstimateCost(model, own, settings);
    ASSIGN_OR_RETURN(*(entry.mutable_fallback()->*side)(), report::Describe(model, own, monitor));
  }
  return absl::OkStatus();
}

absl::Status DescribeInput(const Input& input, int64_t size_bytes, Monitor& monitor,
                           v1::Report& report) {
  report.set_litefit_version(LITEFIT_VERSION);
  ASSIGN_OR_RETURN(*report.mutable_input(),
                   Summarize({input.file.model, size_bytes, false, input.file.assessments},
                             input.request, monitor));
  for (const targets::Target* target : input.request.targets)
    *report.add_targets() = NewEntry(*target);
  return DescribeTargets(input.file.model, input.file.assessments,
                         &v1::TargetReport::mutable_before, input.request.settings, monitor,
                         report);
}

absl::Status DescribeOutput(const report::AssessedFile& file, const engine::Request& request,
                            Monitor& monitor, v1::Report& report) {
  ASSIGN_OR_RETURN(*report.mutable_output(), Summarize(file, request, monitor));
  return DescribeTargets(file.model, file.assessments, &v1::TargetReport::mutable_after,
                         request.settings, monitor, report);
}

absl::StatusOr<Pieces> WriteChecked(const ir::Model& original, const ir::Model& model,
                                    engine::Journal& journal) {
  absl::Status verified = ir::Verify(model);
  if (verified.ok()) verified = analysis::CheckDataFlow(original, model);
  if (!verified.ok()) return Bug("the rewritten model is malformed: ", verified.message());
  ASSIGN_OR_RETURN(tflite::Written written, tflite::Write(model));
  if (written.dead_bytes > 0) {
    journal.Warn(
        absl::StrCat("The model holds tables that are newer than litefit, so the original "
                     "stays inside the result; ",
                     written.dead_bytes, " bytes of it are no longer used."));
  }
  for (const std::string& warning : written.warnings) journal.Warn(warning);
  return std::move(written.pieces);
}

void WarnOfGrowth(int64_t before, int64_t after, engine::Journal& journal) {
  if (after - before <= std::max(before / 10, engine::Allowance::kLeastStoredBytes)) return;
  journal.Warn(absl::StrCat("The model has grown by ", 100 * (after - before) / before, "%, from ",
                            before, " to ", after, " bytes."));
}

v1::Suggestion SuggestOptimize(const std::vector<advice::Saving>& savings) {
  v1::Suggestion suggestion;
  suggestion.add_flags("--optimize");
  for (const auto& [target, assessment] : savings) {
    const v1::Assessment totals = report::Totals(assessment);
    v1::Promise& promise = *suggestion.add_promises();
    promise.set_target(std::string(target->name()));
    promise.set_verdict(totals.verdict());
    promise.set_gpu_work_share(totals.gpu_work_share());
    *promise.mutable_cost() = totals.cost();
  }
  return suggestion;
}

absl::StatusOr<Outcome> AnalyzeModel(const Member& model, const v1::Options& options,
                                     Monitor& monitor) {
  ASSIGN_OR_RETURN(const Input input, ReadAndAssess(model, options, monitor));
  Outcome outcome;
  RETURN_IF_ERROR(DescribeInput(input, std::ssize(model.bytes), monitor, outcome.report));
  return outcome;
}

// The verdicts and the changes of a rewrite, without its result. `call` is the report to beat.
absl::StatusOr<Outcome> TryModel(const Member& model, const v1::Options& options, Monitor& monitor,
                                 const v1::Report& call, advice::Ending& ending,
                                 advice::Leads& leads, eval::CheckMemo& checks) {
  ASSIGN_OR_RETURN(const Input input, ReadAndAssess(model, options, monitor));
  engine::Job job(input.request, input.file.model, std::ssize(model.bytes), monitor, checks);
  job.is_no_better_than_call = [&](const std::vector<targets::Assessment>& tried) {
    return options.targets().empty() &&
           std::ranges::equal(tried, call.targets(), [](const auto& own, const auto& theirs) {
             return report::Totals(own).verdict() >= theirs.after().verdict();
           });
  };
  ASSIGN_OR_RETURN(const std::optional<engine::Fitted> fitted,
                   engine::Fit(passes::StandardPlan(), input.file, job));
  const engine::Fitted& result = fitted ? *fitted : input.file;
  ending.Add(result, job, leads);
  Outcome outcome{.report = job.journal.Report()};
  for (size_t index = 0; const targets::Target* target : input.request.targets) {
    v1::TargetReport& entry = *outcome.report.add_targets();
    entry.set_target(std::string(target->name()));
    *entry.mutable_after() = report::Totals(result.assessments[index++]);
  }
  return outcome;
}

absl::StatusOr<Outcome> RewriteModel(const Member& model, const v1::Options& options,
                                     Monitor& monitor, advice::Ending& ending, advice::Leads& leads,
                                     eval::CheckMemo& checks) {
  ASSIGN_OR_RETURN(const Input input, ReadAndAssess(model, options, monitor));

  monitor.BeginPhase("rewrite");
  engine::Job job(input.request, input.file.model, std::ssize(model.bytes), monitor, checks);
  ASSIGN_OR_RETURN(std::optional<engine::Fitted> fitted,
                   engine::Fit(passes::StandardPlan(), input.file, job));
  const engine::Fitted& result = fitted ? *fitted : input.file;
  ending.Add(result, job, leads);
  std::vector<advice::Saving> savings;
  if (!options.no_advice()) {
    leads.AddMilderBuilds(input.file, result, input.request);
    leads.AddSlowedTargets(input.file, result, job);
    ASSIGN_OR_RETURN(savings, advice::PreviewOptimize(result, job));
  }

  monitor.BeginPhase("write");
  Outcome outcome;
  if (fitted) {
    const std::string losses =
        engine::LossesElsewhere(input.file.model, fitted->model, job.request);
    if (!losses.empty()) job.journal.Warn(losses);
    ops::RestoreShapes(fitted->model);
    passes::NoteMeasuredFile(options, fitted->model);
    ASSIGN_OR_RETURN(outcome.output, WriteChecked(input.file.model, fitted->model, job.journal));
    WarnOfGrowth(std::ssize(model.bytes), static_cast<int64_t>(TotalSize(outcome.output)),
                 job.journal);
  }
  outcome.report = job.journal.Report();
  if (result.model.is_fed_by_library && !outcome.report.interface_changes().empty()) {
    outcome.report.add_warnings(
        "A library feeds this model, as its metadata or its container shows, and may refuse the "
        "changed inputs or outputs.");
  }
  if (!savings.empty()) *outcome.report.mutable_faster() = SuggestOptimize(savings);
  RETURN_IF_ERROR(DescribeInput(input, std::ssize(model.bytes), monitor, outcome.report));
  const report::AssessedFile output = {
      .model = result.model,
      .size_bytes = static_cast<int64_t>(fitted ? TotalSize(outcome.output) : model.bytes.size()),
      .rewritten = fitted.has_value(),
      .assessments = result.assessments};
  RETURN_IF_ERROR(DescribeOutput(output, input.request, monitor, outcome.report));
  return outcome;
}

void NoteFailedTargets(const v1::Options& options, v1::Report& report) {
  if (options.fail_on() == v1::VERDICT_UNSPECIFIED) return;
  for (const v1::TargetReport& target : report.targets()) {
    if ((target.has_after() ? target.after() : target.before()).verdict() >= options.fail_on())
      report.add_failed_targets(target.target());
  }
}

absl::StatusOr<Outcome> RewriteForEach(absl::string_view model, const v1::Options& options,
                                       Monitor& monitor, ByteSource* source) {
  // The file has a say in which the targets are.
  ScopedMonitor scoped(monitor);
  ASSIGN_OR_RETURN(const v1::Report analysis, Analyze(model, options, scoped, source));
  Outcome all;
  for (const v1::TargetReport& target : analysis.targets()) {
    v1::Options own = options;
    own.clear_each_target();
    own.clear_targets();
    own.add_targets(target.target());
    ASSIGN_OR_RETURN(Outcome one, Rewrite(model, own, monitor, source));
    report::AddResult(target.target(), std::move(one.report), all.report);
    all.outputs.push_back(std::move(one.output));
  }
  return all;
}

}  // namespace

absl::StatusOr<v1::Report> Analyze(absl::string_view model, const v1::Options& options,
                                   Monitor& monitor, ByteSource* source) {
  const Buffer file = Buffer::Borrow(model, source);
  ASSIGN_OR_RETURN(Outcome outcome, ForEachModel(file, options, monitor, AnalyzeModel));
  NoteFailedTargets(options, outcome.report);
  return std::move(outcome.report);
}

absl::StatusOr<Outcome> Rewrite(absl::string_view model, const v1::Options& options,
                                Monitor& monitor, ByteSource* source) {
  if (options.each_target()) return RewriteForEach(model, options, monitor, source);
  const Buffer file = Buffer::Borrow(model, source);
  advice::Ending ending;
  advice::Leads leads;
  eval::CheckMemo checks;
  const auto job = [&](const Member& one, const v1::Options& own, Monitor& shared) {
    return RewriteModel(one, own, shared, ending, leads, checks);
  };
  ASSIGN_OR_RETURN(Outcome outcome, ForEachModel(file, options, monitor, job));
  const auto trial = [&](const v1::Options& tried, advice::Ending& other,
                         advice::Leads& more) -> absl::StatusOr<v1::Report> {
    const auto try_one = [&](const Member& one, const v1::Options& own, Monitor& shared) {
      return TryModel(one, own, shared, outcome.report, other, more, checks);
    };
    monitor.BeginPhase("rewrite");
    ScopedMonitor scoped(monitor);
    ASSIGN_OR_RETURN(Outcome tried_outcome, ForEachModel(file, tried, scoped, try_one));
    return std::move(tried_outcome.report);
  };
  if (!options.no_advice())
    RETURN_IF_ERROR(advice::Advise(options, ending, leads, trial, outcome.report));
  NoteFailedTargets(options, outcome.report);
  if (outcome.output.empty()) outcome.output = {file};
  return outcome;
}

absl::StatusOr<Outcome> Freeze(const Folder& folder, const v1::FreezeOptions& options,
                               Monitor& monitor) {
  ASSIGN_OR_RETURN(saved_model::Frozen frozen,
                   saved_model::Freeze(folder, options.signature(), monitor));
  Outcome outcome{.output = std::move(frozen.graph)};
  outcome.report.set_litefit_version(LITEFIT_VERSION);
  for (std::string& warning : frozen.warnings) outcome.report.add_warnings(std::move(warning));
  *outcome.report.mutable_frozen_graph() = std::move(frozen.report);
  return outcome;
}

Capabilities GetCapabilities() {
  Capabilities capabilities{.version = LITEFIT_VERSION, .rewrites = RewriteNames()};
  for (const targets::Target* target : targets::AllTargets()) {
    capabilities.targets.push_back(
        {std::string(target->name()), std::string(target->identity().version)});
  }
  return capabilities;
}

}  // namespace litefit
