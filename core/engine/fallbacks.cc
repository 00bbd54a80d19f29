// A phone without OpenCL runs the same file on OpenGL. A wrong answer there is mended at any cost,
// and a failure where the other phones hardly pay for it.

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/base/status.h"
#include "core/engine/round.h"

namespace litefit::engine {
namespace {

using targets::Assessment;
using targets::Target;
using targets::Verdict;

constexpr double kAffordableShare = 0.1;

// The GPU's time for ops that leave it is no credit, since the estimate may overstate that.
bool IsAffordable(const Assessment& before, const Assessment& after) {
  const double moved = (before.GpuWorkShare() - after.GpuWorkShare()) * before.cost.cpu_seconds;
  return std::max(after.cost.gpu_seconds - before.cost.gpu_seconds, moved) <
         kAffordableShare * before.cost.gpu_seconds;
}

class Mender {
 public:
  Mender(const Plan& plan, const Fitted& start, Job& job) : plan_(plan), start_(start), job_(job) {}

  absl::StatusOr<std::optional<Fitted>> Run() {
    std::vector<const Target*> broken;
    for (size_t index = 0; index < fallbacks_.size(); ++index) {
      if (!floor_[index].is_right() && floor_[index].loads) broken.push_back(fallbacks_[index]);
    }
    if (broken.empty()) return std::nullopt;
    RETURN_IF_ERROR(OfferFences(broken));
    RETURN_IF_ERROR(OfferForms());
    if (best_) std::move(best_draft_).Redo();
    return std::move(best_);
  }

 private:
  // Less is better.
  struct Rank {
    int64_t wrong = 0;
    bool is_costly = false;
    int64_t failing = 0;
    // Where the cost allows, a form is better than a fence, which the next round would undo.
    int64_t split = 0;
    double seconds = 0;

    auto operator<=>(const Rank&) const = default;
  };

  Assessments AssessFallbacks(const ir::Model& model) const {
    Assessments all;
    for (const Target* fallback : fallbacks_)
      all.push_back(fallback->Assess(model, job_.request.settings));
    return all;
  }

  // Work that moves to the CPU counts as in IsAffordable.
  Rank RankOf(const Assessments& chosen, const Assessments& fallbacks) const {
    const auto count = [&](Verdict verdict) {
      return std::ranges::count(fallbacks, verdict, &Assessment::verdict);
    };
    Rank rank = {count(Verdict::kWrong),
                 !std::ranges::equal(start_.assessments, chosen, IsAffordable),
                 count(Verdict::kFails)};
    if (!rank.is_costly)
      rank.split = std::ranges::count(chosen, Verdict::kPartial, &Assessment::verdict);
    for (const Assessment& one : chosen)
      rank.seconds += one.cost.gpu_seconds + (one.cost.kernels == 0 ? kInfinity : 0);
    return rank;
  }

  void Offer(Fitted end, Transaction& edit) {
    Draft draft = edit.Undo();
    const auto is_no_worse = [](const Assessment& was, const Assessment& now) {
      return now.is_right() || now.verdict <= was.verdict;
    };
    const auto is_unmended = [](const Assessment& was, const Assessment& now) {
      return was.is_right() || now.verdict == was.verdict;
    };
    const Assessments fallbacks = AssessFallbacks(end.model);
    const Rank rank = RankOf(end.assessments, fallbacks);
    const bool wins = rank < best_rank_ && !std::ranges::equal(floor_, fallbacks, is_unmended) &&
                      std::ranges::equal(floor_, fallbacks, is_no_worse) &&
                      std::ranges::equal(start_.assessments, end.assessments, is_no_worse);
    job_.trace.Say(wins ? "that is the best so far" : "that is no better");
    if (!wins) return;
    best_rank_ = rank;
    best_ = std::move(end);
    best_draft_ = std::move(draft);
  }

  absl::Status OfferFences(std::vector<const Target*> broken) {
    job_.trace.Say("fences for the fallback");
    Transaction edit(job_);
    job_.request.bystanders = std::move(broken);
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    ASSIGN_OR_RETURN(std::optional<Fitted> fenced, Shield(plan_, start_, job_));
    if (fenced) Offer(*std::move(fenced), edit);
    edit.Undo();
    return absl::OkStatus();
  }

  absl::Status OfferForms() {
    job_.trace.Say("the round again, with the fallback");
    std::vector<const Target*> joint = job_.request.targets;
    joint.insert(joint.end(), fallbacks_.begin(), fallbacks_.end());
    Transaction edit(job_);
    ASSIGN_OR_RETURN(std::optional<Advance> round,
                     RoundFor(joint, plan_, start_.model, /*saving=*/false, job_));
    if (round) Offer(std::move(round->end), edit);
    edit.Undo();
    return absl::OkStatus();
  }

  const Plan& plan_;
  const Fitted& start_;
  Job& job_;
  const std::vector<const Target*> fallbacks_ = job_.request.Fallbacks();
  const Assessments floor_ = AssessFallbacks(start_.model);
  Rank best_rank_ = RankOf(start_.assessments, floor_);
  std::optional<Fitted> best_;
  Draft best_draft_;
};

}  // namespace

absl::StatusOr<std::optional<Fitted>> MendFallbacks(const Plan& plan, const Fitted& start,
                                                    Job& job) {
  return Mender(plan, start, job).Run();
}

}  // namespace litefit::engine
