#include "core/advice/savings.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/engine/round.h"
#include "core/passes/plan.h"
#include "core/report/analysis.h"

namespace litefit::advice {
namespace {

constexpr double kWorthNaming = 0.1;
// A shorter model gains too little, and the trial of a longer one would take too long.
constexpr int64_t kLeastKernels = 16;
constexpr int kMostOps = 5000;

// Nearly all that the flag saves are kernels which only move data.
bool MayGain(const targets::Assessment& assessment) {
  const targets::Estimate& cost = assessment.cost;
  return assessment.is_right() && cost.kernels >= kLeastKernels &&
         assessment.total_ops <= kMostOps &&
         static_cast<double>(cost.moving_kernels) >=
             kWorthNaming * static_cast<double>(cost.kernels);
}

bool Saves(const targets::Estimate& before, const targets::Estimate& after) {
  const auto kernels = static_cast<double>(before.kernels);
  return (kernels > 0 && static_cast<double>(after.kernels) <= (1 - kWorthNaming) * kernels) ||
         after.gpu_seconds <= (1 - kWorthNaming) * before.gpu_seconds;
}

}  // namespace

absl::StatusOr<std::optional<v1::Suggestion>> SuggestOptimize(const engine::Fitted& result,
                                                              const engine::Job& job) {
  if (job.request.options.optimize() || std::ranges::none_of(result.assessments, MayGain))
    return std::nullopt;
  ScopedMonitor scoped(job.monitor);
  engine::Job preview(job.request, result.model, job.input_bytes, scoped, job.checks);
  preview.reads_weights = false;
  ASSIGN_OR_RETURN(const std::optional<engine::Fitted> saved,
                   engine::RunSafely(passes::StandardPlan(), result, /*saving=*/true, preview));
  if (!saved) return std::nullopt;
  v1::Suggestion suggestion;
  for (size_t index = 0; index < saved->assessments.size(); ++index) {
    const targets::Assessment& before = result.assessments[index];
    const targets::Assessment& after = saved->assessments[index];
    if (!before.is_right() || !Saves(before.cost, after.cost)) continue;
    const v1::Assessment totals = report::Totals(after);
    v1::Promise& promise = *suggestion.add_promises();
    promise.set_target(std::string(job.request.targets[index]->name()));
    promise.set_verdict(totals.verdict());
    promise.set_gpu_work_share(totals.gpu_work_share());
    *promise.mutable_cost() = totals.cost();
  }
  if (suggestion.promises().empty()) return std::nullopt;
  suggestion.add_flags("--optimize");
  suggestion.add_effects("--optimize may change the rounding of floats.");
  return suggestion;
}

}  // namespace litefit::advice
