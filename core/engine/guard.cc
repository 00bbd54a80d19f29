#include "core/engine/guard.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

using targets::Assessment;

// Less than shows in a whole percentage. One target may lose that for another's better verdict,
// or for its guards.
constexpr double kNegligibleShare = 0.005;

const targets::Rule* FirstHazard(const Assessment& assessment) {
  for (const targets::Finding& finding : assessment.findings) {
    if (IsHazard(finding.rule)) return finding.rule;
  }
  return nullptr;
}

absl::Status Undone(size_t target, absl::string_view how, const targets::Rule* hazard,
                    const Request& request) {
  const bool has_others = request.targets.size() > 1;
  return Decline(absl::StrCat("undone: it would leave ", request.targets[target]->name(), how,
                              hazard != nullptr ? absl::StrCat(" (", hazard->id, ")") : "",
                              has_others ? "; --target can leave that runtime out" : ""),
                 has_others ? kNeedsFewerTargets : Needs());
}

struct Bisector {
  absl::Status Admit(absl::Span<const Suspect> suspects, const Attempt::Group& group) {
    if (suspects.empty() || attempts_left-- <= 0) return absl::OkStatus();
    Suspects others = left_out;
    for (const Suspect& suspect : suspects) others.erase(suspect);
    job.trace.Say("again, without ", others.size(), " of the changes");
    {
      Transaction edit(job, stage.graphs);
      ASSIGN_OR_RETURN(Attempt attempt, stage.run(others));
      Draft draft = edit.Undo();
      const absl::Status regression = CheckNoRegression(floor, attempt.assessments, group.excuse,
                                                        job.request, attempt.at_any_cost);
      if (group.is_priced_whole && (NeedsOf(regression) & kNeedsCostlyForms) != 0)
        return absl::OkStatus();
      if (regression.ok()) {
        if (group.excuse != Excuse::kNone) floor = attempt.assessments;
        stage.keep(attempt);
        best = std::move(draft);
        left_out = std::move(others);
        return absl::OkStatus();
      }
    }
    if (suspects.size() == 1) return absl::OkStatus();
    RETURN_IF_ERROR(Admit(suspects.first(suspects.size() / 2), group));
    return Admit(suspects.subspan(suspects.size() / 2), group);
  }

  const Stage& stage;
  Job& job;
  Assessments floor;
  int64_t attempts_left;
  Suspects left_out;
  Draft best;
};

}  // namespace

absl::Status CheckNoRegression(const Assessments& before, const Assessments& after, Excuse excuse,
                               const Request& request, bool at_any_cost) {
  bool excused = excuse == Excuse::kFlag;
  double slack = 0;
  for (size_t target = 0; target < before.size(); ++target) {
    if (after[target].verdict < before[target].verdict ||
        CountFindings(after[target]).warnings < CountFindings(before[target]).warnings)
      slack = kNegligibleShare;
    excused |= excuse == Excuse::kMend && !before[target].is_right() && after[target].is_right();
  }
  for (size_t target = 0; target < before.size(); ++target) {
    const Assessment& was = before[target];
    const Assessment& now = after[target];
    if (excused && now.is_right()) continue;
    if (now.verdict > was.verdict)
      return Undone(target, " with a worse verdict", FirstHazard(now), request);
    // A share that falls only because there is less work in all is no loss.
    const bool loses =
        now.cpu_work > was.cpu_work && now.GpuWorkShare() < was.GpuWorkShare() - slack;
    if (was.is_right() && loses)
      return Undone(target, " a larger share of the work on the CPU", nullptr, request);
  }
  const bool pays = !request.options.targets().empty() && IsClearlyFaster(after, before);
  if (at_any_cost || pays || excuse == Excuse::kFlag || request.options.require_full_gpu() ||
      Mends(before, after))
    return absl::OkStatus();
  for (size_t target = 0; target < before.size(); ++target) {
    RETURN_IF_ERROR(Allowance::For(before[target].cost, request.options)
                        .Check(before[target].cost, after[target].cost, before[target].is_right()));
  }
  return absl::OkStatus();
}

absl::StatusOr<Bisection> RunGuarded(const Stage& stage, Assessments floor, Job& job) {
  Transaction edit(job, stage.graphs);
  ASSIGN_OR_RETURN(Attempt all, stage.run({}));
  const absl::Status regression =
      CheckNoRegression(floor, all.assessments, all.excuse, job.request, all.at_any_cost);
  if (regression.ok()) {
    stage.keep(all);
    edit.Commit();
    return Bisection();
  }
  edit.Undo();
  job.trace.Say(regression.message());
  Bisector bisector{stage, job, std::move(floor), stage.most_attempts};
  for (const Attempt::Group& group : all.groups)
    bisector.left_out.insert(group.suspects.begin(), group.suspects.end());
  const bool costs_too_much = (NeedsOf(regression) & kNeedsCostlyForms) != 0;
  for (const Attempt::Group& group : all.groups) {
    // A group is a part too, of which each round would afford one more.
    if (costs_too_much && group.is_priced_whole && group.excuse == Excuse::kNone) continue;
    RETURN_IF_ERROR(bisector.Admit(group.suspects, group));
  }
  std::move(bisector.best).Redo();
  return Bisection{std::move(bisector.left_out), regression};
}

}  // namespace litefit::engine
