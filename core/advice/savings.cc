#include "core/advice/savings.h"

#include <algorithm>
#include <utility>

#include "core/base/status.h"
#include "core/engine/round.h"
#include "core/passes/plan.h"
#include "litefit/v1/options.pb.h"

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

absl::StatusOr<std::vector<Saving>> PreviewOptimize(const engine::Fitted& result,
                                                    const engine::Job& job) {
  std::vector<Saving> savings;
  if (job.request.options.optimize() || std::ranges::none_of(result.assessments, MayGain))
    return savings;
  ScopedMonitor scoped(job.monitor);
  engine::Job preview(job.request, result.model, job.input_bytes, scoped, job.checks);
  preview.reads_weights = false;
  ASSIGN_OR_RETURN(std::optional<engine::Fitted> saved,
                   engine::RunSafely(passes::StandardPlan(), result, /*saving=*/true, preview));
  for (size_t index = 0; saved && index < saved->assessments.size(); ++index) {
    const targets::Assessment& before = result.assessments[index];
    targets::Assessment& after = saved->assessments[index];
    if (before.is_right() && Saves(before.cost, after.cost))
      savings.push_back({job.request.targets[index], std::move(after)});
  }
  return savings;
}

}  // namespace litefit::advice
