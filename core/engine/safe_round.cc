#include <cmath>
#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/engine/bystanders.h"
#include "core/engine/round.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

using targets::Target;
using Targets = std::vector<const Target*>;

// No target but the first is worth forms that cost this many times as much.
constexpr double kMostCostForOthers = 1.5;

// Less is better. A target stands by its verdict, its warnings about fp16 and its share of the
// work.
using Standing = std::tuple<targets::Verdict, int64_t, double>;

Standing StandingOf(const targets::Assessment& assessment) {
  return {assessment.verdict,
          std::ranges::count_if(assessment.findings, targets::IsAboutHalf, &targets::Finding::rule),
          std::round(-100 * assessment.GpuWorkShare())};
}

bool IsBroken(const targets::Assessment& assessment) { return !assessment.is_right(); }

std::string Names(const Targets& targets) {
  return absl::StrJoin(targets, ",", [](std::string* out, const Target* target) {
    absl::StrAppend(out, target->name());
  });
}

class Search {
 public:
  Search(const Plan& plan, const Fitted& start, bool saving, Job& job)
      : plan_(plan),
        start_(start),
        saving_(saving),
        job_(job),
        bystanders_(start.model, job.request) {}

  absl::StatusOr<std::optional<Fitted>> Run() {
    Transaction edit(job_);
    ASSIGN_OR_RETURN(plain_, GuardedRound(plan_, start_, saving_, job_));
    const Target* harmed = plain_ ? bystanders_.FirstHarmed(plain_->end) : nullptr;
    const bool first_pays = FirstMayPayForOthers(plain_ ? plain_->end : start_);
    if (harmed == nullptr && !first_pays) {
      edit.Commit();
      return plain_ ? std::optional(std::move(plain_->end)) : std::nullopt;
    }
    if (!plain_) plain_ = {start_, {.excuse = Excuse::kMend}};

    RETURN_IF_ERROR(OfferShielded(*plain_, {}, edit));
    // If no offer is kept, what the plain round skipped still holds.
    if (!best_) best_draft_ = edit.Undo();
    if (FallsShort()) RETURN_IF_ERROR(OfferJoint(harmed));
    // An older release of a target may need other forms, where the rest need only a fence.
    const Target* release =
        FallsShort() ? bystanders_.FirstHarmed(plain_->end, /*of_chosen=*/true) : nullptr;
    if (release != nullptr) RETURN_IF_ERROR(OfferRoundFor(std::ssize(chosen_), release));
    // Forms for the other targets are wasted where their ops must stay on the CPU after all.
    if (first_pays || FallsShort(/*count=*/1)) RETURN_IF_ERROR(OfferRoundFor(1, nullptr));

    edit.Reopen(std::move(best_draft_));
    best_ ? edit.Commit() : edit.RollBack();
    if (harmed != nullptr && FallsShort()) NoteWhatWasForgone(*harmed);
    return std::move(best_);
  }

 private:
  // Another target may veto a repair, or its last resort may take an op from the first too, where a
  // fence would serve both.
  bool FirstMayPayForOthers(const Fitted& end) const {
    const targets::Assessment& first = end.assessments.front();
    if (IsBroken(first)) return first.loads;
    return plain_ && first.verdict == targets::Verdict::kPartial &&
           std::ranges::any_of(start_.assessments | std::views::drop(1), IsBroken);
  }

  // Whether the first `count` targets stand worse than the plain round would leave them.
  bool FallsShort(size_t count = SIZE_MAX) const {
    for (size_t target = 0; target < std::min(count, chosen_.size()); ++target) {
      if (!best_ ||
          StandingOf(best_->assessments[target]) > StandingOf(plain_->end.assessments[target]))
        return true;
    }
    return false;
  }

  auto Rank(const Fitted& fitted) const {
    std::vector<Standing> standings;
    std::ranges::transform(fitted.assessments, std::back_inserter(standings), StandingOf);
    const double weight = WeightOf(fitted.model);
    const bool is_costly = weight > kMostCostForOthers * WeightOf(plain_->end.model);
    return std::tuple(std::ranges::count_if(fitted.assessments, IsBroken), standings.front(),
                      is_costly, standings, weight);
  }

  // Keeps it, with the changes of `edit`, if it meets its terms and beats the best so far. Gives a
  // bystander that it harms; without `needs_harmed`, only where that decides.
  const Target* Offer(Fitted end, const Terms& terms, Transaction& edit,
                      bool needs_harmed = false) {
    const bool improves =
        CheckNoRegression(start_.assessments, end.assessments, terms.excuse, job_.request).ok() &&
        terms.IsMetBy(start_, end) && (!best_ || Rank(end) < Rank(*best_));
    const Target* harmed = improves || needs_harmed ? bystanders_.FirstHarmed(end) : nullptr;
    job_.trace.Say(harmed != nullptr ? absl::StrCat("that harms ", harmed->name())
                   : improves        ? "that is the best so far"
                                     : "that is no better");
    if (!improves || harmed != nullptr) return harmed;
    best_ = std::move(end);
    best_draft_ = edit.Undo();
    return nullptr;
  }

  // The round from its start, for other targets. The result is assessed for the chosen ones.
  RoundResult RoundFor(Targets targets) {
    job_.trace.Say("the round again, for ", Names(targets));
    job_.request.targets = std::move(targets);
    RoundResult advance =
        GuardedRound(plan_, {start_.model, job_.request.Assess(start_.model)}, saving_, job_);
    job_.request.targets = chosen_;
    job_.memo.Reset();
    if (advance.ok() && *advance)
      (*advance)->end.assessments = job_.request.Assess((*advance)->end.model);
    return advance;
  }

  // With its ops kept from the bystanders, and from `others`, where they would break those.
  absl::Status OfferShielded(const Advance& advance, absl::Span<const Target* const> others,
                             Transaction& edit) {
    job_.request.bystanders = bystanders_.All(advance.end);
    absl::c_copy(others, std::back_inserter(job_.request.bystanders));
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    ASSIGN_OR_RETURN(std::optional<Fitted> end,
                     RunPasses(plan_.for_bystanders, plan_, advance.end, job_));
    Offer(std::move(end).value_or(advance.end), advance.terms, edit);
    return absl::OkStatus();
  }

  // With forms that suit the bystanders too. Each that is harmed joins the targets.
  absl::Status OfferJoint(const Target* harmed) {
    Targets targets = chosen_;
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    while (harmed != nullptr && !absl::c_linear_search(targets, harmed)) {
      targets.push_back(harmed);
      job_.request.bystanders.push_back(harmed);
      Transaction edit(job_);
      ASSIGN_OR_RETURN(std::optional<Advance> joint, RoundFor(targets));
      harmed =
          joint ? Offer(std::move(joint->end), joint->terms, edit, /*needs_harmed=*/true) : nullptr;
      edit.Undo();
    }
    return absl::OkStatus();
  }

  // For the first `count` targets, and for `bystander` if there is one. The others are shielded.
  absl::Status OfferRoundFor(int64_t count, const Target* bystander) {
    Targets targets(chosen_.begin(), chosen_.begin() + count);
    if (bystander != nullptr) targets.push_back(job_.request.bystanders.emplace_back(bystander));
    Transaction edit(job_);
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    ASSIGN_OR_RETURN(const std::optional<Advance> round, RoundFor(targets));
    if (round) RETURN_IF_ERROR(OfferShielded(*round, absl::MakeSpan(chosen_).subspan(count), edit));
    edit.Undo();
    return absl::OkStatus();
  }

  void NoteWhatWasForgone(const Target& harmed) {
    job_.journal.Skipped(*plan_.for_bystanders.front()->labels.front(),
                         Decline(absl::StrCat("more could move to the GPU, but ", harmed.name(),
                                              " would fail on it or miscompute it; --target ",
                                              Names(chosen_), " leaves that runtime out"),
                                 kNeedsFewerTargets));
  }

  const Plan& plan_;
  const Fitted& start_;
  const bool saving_;
  Job& job_;
  Bystanders bystanders_;
  const Targets chosen_ = job_.request.targets;
  // What the round gives if nothing hinders it.
  std::optional<Advance> plain_;
  std::optional<Fitted> best_;
  Draft best_draft_;
};

}  // namespace

absl::StatusOr<std::optional<Fitted>> RunSafely(const Plan& plan, const Fitted& start, bool saving,
                                                Job& job) {
  if (job.request.options.targets().empty()) return Search(plan, start, saving, job).Run();
  ASSIGN_OR_RETURN(std::optional<Advance> advance, GuardedRound(plan, start, saving, job));
  return advance ? std::optional(std::move(advance->end)) : std::nullopt;
}

}  // namespace litefit::engine
