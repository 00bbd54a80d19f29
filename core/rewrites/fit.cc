#include "core/rewrites/fit.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "core/base/status.h"
#include "core/rewrites/catalogue.h"
#include "core/rewrites/loop/loop.h"
#include "core/rewrites/loop/never_worse.h"
#include "core/rewrites/passes.h"

namespace litefit::rewrites {
namespace {

constexpr int kMaxExtraRounds = 3;

struct Outcome {
  Fitted fitted;
  // An option asked for one of the changes.
  bool requested = false;
};

// Says whether any pass made a change that an option asked for.
absl::StatusOr<bool> RunPasses(absl::Span<const Pass* const> passes, bool with_unrequested,
                               ir::Model& model, Job& job) {
  bool requested = false;
  for (const Pass* pass : passes) {
    if (!with_unrequested && !pass->on_request) continue;
    RETURN_IF_ERROR(job.monitor.Poll());
    const int64_t changes = job.journal.changes();
    RETURN_IF_ERROR(pass->run(model, job));
    RETURN_IF_ERROR(job.budget.monitor_status());
    requested |= pass->on_request && job.journal.changes() > changes;
  }
  return requested;
}

absl::StatusOr<Outcome> RunAll(const ir::Model& input, const Assessments& before,
                               bool with_unrequested, Job& job) {
  ir::Model model = input;
  ASSIGN_OR_RETURN(bool requested, RunPasses(PassesBeforeLoop(), with_unrequested, model, job));
  const Assessments floor = requested ? job.request.Assess(model) : before;
  ASSIGN_OR_RETURN(Assessments after, RunLoopNeverWorse(model, LoopRewrites(), floor, job));
  for (int round = 0; round < kMaxExtraRounds; ++round) {
    Journal so_far = job.journal;
    ASSIGN_OR_RETURN(const bool more, RunPasses(PassesAroundLoop(), with_unrequested, model, job));
    if (!more) {
      job.journal = std::move(so_far);
      break;
    }
    requested = true;
    ASSIGN_OR_RETURN(after,
                     RunLoopNeverWorse(model, LoopRewrites(), job.request.Assess(model), job));
  }

  const int64_t changes = job.journal.changes();
  ASSIGN_OR_RETURN(const bool late, RunPasses(PassesAfterLoop(), with_unrequested, model, job));
  if (job.journal.changes() > changes) after = job.request.Assess(model);
  RETURN_IF_ERROR(ExplainLeftovers(model, after, LoopRewrites(), job));
  return Outcome{{std::move(model), std::move(after)}, requested || late};
}

bool AnyGain(const Assessments& before, const Assessments& after) {
  return !std::ranges::equal(before, after, std::not_fn(IsGain));
}

}  // namespace

absl::StatusOr<std::optional<Fitted>> Fit(const ir::Model& input, const Assessments& before,
                                          Job& job) {
  ASSIGN_OR_RETURN(Outcome outcome, RunAll(input, before, /*with_unrequested=*/true, job));
  if (!outcome.requested && !KeepsThePromise(before, outcome.fitted.assessments)) {
    // The loop never makes a target worse, so a pass is at fault.
    job.journal = Journal(input);
    job.journal.Warn(
        "Variables and shape arithmetic were left as they are: to fold them would "
        "leave a target worse off.");
    ASSIGN_OR_RETURN(outcome, RunAll(input, before, /*with_unrequested=*/false, job));
  }
  if (job.journal.changes() == 0 ||
      (!outcome.requested && !AnyGain(before, outcome.fitted.assessments))) {
    job.journal.ForgetChanges();
    return std::nullopt;
  }
  return std::move(outcome.fitted);
}

std::vector<std::string> RewriteNames() {
  std::vector<std::string> names;
  for (const Rewrite* rewrite : LoopRewrites()) names.emplace_back(rewrite->label.name);
  for (const auto passes : {PassesBeforeLoop(), PassesAfterLoop()}) {
    for (const Pass* pass : passes) {
      for (const Label* label : pass->labels) names.emplace_back(label->name);
    }
  }
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace litefit::rewrites
