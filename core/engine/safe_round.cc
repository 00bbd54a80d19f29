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

// Less is better. A target stands by its verdict, its warnings about fp16 and its share of the
// work.
using Standing = std::tuple<targets::Verdict, int64_t, double>;

Standing StandingOf(const targets::Assessment& assessment) {
  return {assessment.verdict,
          std::ranges::count_if(assessment.findings, targets::IsAboutHalf, &targets::Finding::rule),
          std::round(-100 * assessment.GpuWorkShare())};
}

bool IsBroken(const targets::Assessment& assessment) { return !assessment.is_right(); }

int64_t CountBroken(const Fitted& end) { return std::ranges::count_if(end.assessments, IsBroken); }

// Right answers, then time where the estimate can tell, then the targets' standings in their order.
bool Beats(const Assessments& one, const Assessments& other) {
  const auto rank = [](const Assessments& own, const Assessments& rival) {
    std::vector<Standing> standings;
    std::ranges::transform(own, std::back_inserter(standings), StandingOf);
    const bool is_slower = IsClearlyFaster(rival, own) && !Mends(rival, own);
    return std::tuple(std::ranges::count_if(own, IsBroken), is_slower, standings, SecondsOf(own));
  };
  return rank(one, other) < rank(other, one);
}

std::string Names(const Targets& targets) {
  return absl::StrJoin(targets, ",", [](std::string* out, const Target* target) {
    absl::StrAppend(out, target->name());
  });
}

std::string NamesWithoutFallbacks(Targets targets) {
  for (const Target*& target : targets) {
    if (!target->identity().fallback.empty())
      target = targets::FindTarget(target->identity().variant_of);
  }
  return Names(targets);
}

class Search {
 public:
  Search(const Plan& plan, const Fitted& start, bool saving, Job& job)
      : plan_(plan), start_(start), saving_(saving), job_(job) {}

  absl::StatusOr<std::optional<Fitted>> Run() {
    ASSIGN_OR_RETURN(std::optional<Fitted> end, Find());
    if (!end || need_ == Bystanders::kGain) return end;
    bystanders_.Serve(Bystanders::kGain);
    if (const Target* harmed = bystanders_.FirstToYield(*end, need_)) {
      job_.journal.Warn(absl::StrCat("The result may fail or answer wrongly on ", harmed->name(),
                                     ". If you ship there, name it with --target."));
    }
    return end;
  }

 private:
  absl::StatusOr<std::optional<Fitted>> Find() {
    Transaction edit(job_);
    ASSIGN_OR_RETURN(plain_, GuardedRound(plan_, start_, saving_, job_));
    if (plain_ && plain_->terms.aim == Terms::kAsked && may_yield_)
      bystanders_.Serve(need_ = Bystanders::kFlag);
    const Target* harmed = plain_ ? bystanders_.FirstHarmed(plain_->end) : nullptr;
    const bool first_pays = FirstMayPayForOthers(plain_ ? plain_->end : start_);
    if (harmed == nullptr && !first_pays) {
      edit.Commit();
      return plain_ ? std::optional(std::move(plain_->end)) : std::nullopt;
    }
    if (!plain_) plain_ = {start_, {.excuse = Excuse::kMend}};

    RETURN_IF_ERROR(Offer(*plain_, bystanders_.All(plain_->end), edit));
    // If no offer is kept, what the plain round skipped still holds.
    if (!best_) best_draft_ = edit.Undo();
    RETURN_IF_ERROR(OfferOtherRounds(harmed, first_pays));
    if (may_yield_ && need_ == Bystanders::kGain &&
        CountBroken(plain_->end) < CountBroken(best_ ? *best_ : start_)) {
      job_.trace.Say("again, without the runtimes that yield to a mend");
      bystanders_.Serve(need_ = Bystanders::kMend);
      most_broken_ = CountBroken(best_ ? *best_ : start_) - 1;
      ASSIGN_OR_RETURN(const Target* still_harmed, OfferRoundFor(chosen_, /*shields=*/false));
      if (still_harmed != nullptr) {
        RETURN_IF_ERROR(OfferRoundFor(chosen_).status());
        RETURN_IF_ERROR(OfferOtherRounds(still_harmed, first_pays));
      }
    }

    edit.Reopen(std::move(best_draft_));
    best_ ? edit.Commit() : edit.RollBack();
    if (harmed != nullptr && FallsShort()) NoteWhatWasForgone(*harmed);
    return std::move(best_);
  }

  absl::Status OfferOtherRounds(const Target* harmed, bool first_pays) {
    // Each runtime that is harmed joins the targets, for forms that suit it too.
    Targets joint = chosen_;
    const Target* next = FallsShort() ? harmed : nullptr;
    while (next != nullptr && !absl::c_linear_search(joint, next)) {
      joint.push_back(next);
      ASSIGN_OR_RETURN(next, OfferRoundFor(joint, /*shields=*/false));
    }
    // An older release of a target may need other forms, where the rest need only a fence.
    const Target* release =
        FallsShort() ? bystanders_.FirstHarmed(plain_->end, /*of_chosen=*/true) : nullptr;
    joint = chosen_;
    joint.push_back(release);
    if (release != nullptr) RETURN_IF_ERROR(OfferRoundFor(joint).status());
    // Forms for the other targets are wasted where their ops must stay on the CPU after all.
    if (first_pays || !best_ || FallsShort(/*count=*/1))
      RETURN_IF_ERROR(OfferRoundFor({chosen_.front()}).status());
    return absl::OkStatus();
  }

  // Another target may veto a repair, or its last resort may take an op from the first too, where a
  // fence would serve both.
  bool FirstMayPayForOthers(const Fitted& end) const {
    if (chosen_.size() == 1) return false;
    const targets::Assessment& first = end.assessments.front();
    if (IsBroken(first)) return first.loads;
    return plain_ && first.verdict == targets::Verdict::kPartial &&
           std::ranges::any_of(start_.assessments | std::views::drop(1), IsBroken);
  }

  // Whether the first `count` targets stand worse than the plain round would leave them. Until a
  // result is safe a leaner one is worth a search too, but not to a trial.
  bool FallsShort(size_t count = SIZE_MAX) const {
    if (!best_ && (!job_.is_trial() || std::ranges::any_of(start_.assessments, IsBroken)))
      return true;
    const Assessments& now = (best_ ? *best_ : start_).assessments;
    for (size_t target = 0; target < std::min(count, chosen_.size()); ++target) {
      if (StandingOf(now[target]) > StandingOf(plain_->end.assessments[target])) return true;
    }
    return false;
  }

  // Keeps its ops from `shielded` where they would break those runtimes. The result, with the
  // changes of `edit`, is the best so far if it is safe, meets its terms and beats the last.
  absl::Status Offer(const Advance& advance, Targets shielded, Transaction& edit) {
    job_.request.bystanders = std::move(shielded);
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    ASSIGN_OR_RETURN(std::optional<Fitted> fenced, Shield(plan_, advance.end, job_));
    const Fitted& end = fenced ? *fenced : advance.end;
    const Excuse excuse = advance.terms.excuse;
    const bool improves =
        CheckNoRegression(start_.assessments, end.assessments, excuse, job_.request).ok() &&
        advance.terms.IsMetBy(start_, end) && CountBroken(end) <= most_broken_ &&
        (!best_ || Beats(end.assessments, best_->assessments));
    const Target* harmed = improves ? bystanders_.FirstHarmed(end) : nullptr;
    job_.trace.Say(harmed != nullptr ? absl::StrCat("that harms ", harmed->name())
                   : improves        ? "that is the best so far"
                                     : "that is no better");
    if (improves && harmed == nullptr) {
      best_ = std::move(fenced).value_or(advance.end);
      best_draft_ = edit.Undo();
    }
    return absl::OkStatus();
  }

  // The round from its start, for the first target alone, or for all and some bystanders. The
  // runtimes that are left out get `shields`, or else it gives one that is harmed.
  absl::StatusOr<const Target*> OfferRoundFor(const Targets& targets, bool shields = true) {
    job_.trace.Say("the round again, for ", Names(targets));
    const size_t kept = std::min(targets.size(), chosen_.size());
    Transaction edit(job_);
    job_.request.bystanders.assign(targets.begin() + kept, targets.end());
    RoundResult result = RoundFor(targets, plan_, start_.model, saving_, job_);
    job_.request.bystanders.clear();
    ASSIGN_OR_RETURN(std::optional<Advance> round, std::move(result));
    // The first target may need nothing, and the others only their shields.
    if (!round && kept < chosen_.size() && start_.assessments.front().is_right())
      round = {start_, {.excuse = Excuse::kMend}};
    if (round) {
      Targets shielded = shields ? bystanders_.All(round->end) : Targets();
      shielded.insert(shielded.end(), chosen_.begin() + kept, chosen_.end());
      RETURN_IF_ERROR(Offer(*round, std::move(shielded), edit));
    }
    edit.Undo();
    return round && !shields ? bystanders_.FirstHarmed(round->end) : nullptr;
  }

  void NoteWhatWasForgone(const Target& harmed) {
    if (!best_ && plain_->terms.aim == Terms::kAsked) {
      job_.journal.Warn(absl::StrCat("What the flags ask for was undone, since ", harmed.name(),
                                     " would fail on it or miscompute it; --target ",
                                     NamesWithoutFallbacks(chosen_), " leaves that runtime out."),
                        Journal::Entry::kSkip);
    }
    job_.journal.Skipped(
        *plan_.for_bystanders.front()->labels.front(),
        Decline(absl::StrCat("more could move to the GPU, but ", harmed.name(),
                             " would fail on it or miscompute it; --target ",
                             NamesWithoutFallbacks(chosen_), " leaves that runtime out"),
                kNeedsFewerTargets));
  }

  const Plan& plan_;
  const Fitted& start_;
  const bool saving_;
  Job& job_;
  Bystanders bystanders_{start_.model, job_.request};
  const Targets chosen_ = job_.request.targets;
  // What the round gives if nothing hinders it.
  std::optional<Advance> plain_;
  // A named target's fallback yields to nothing.
  const bool may_yield_ = job_.request.options.targets().empty();
  Bystanders::Need need_ = Bystanders::kGain;
  // The most chosen targets that an offer may leave broken.
  int64_t most_broken_ = INT64_MAX;
  std::optional<Fitted> best_;
  Draft best_draft_;
};

}  // namespace

absl::StatusOr<std::optional<Fitted>> RunSafely(const Plan& plan, const Fitted& start, bool saving,
                                                Job& job) {
  return Search(plan, start, saving, job).Run();
}

}  // namespace litefit::engine
