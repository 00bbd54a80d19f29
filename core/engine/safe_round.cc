#include "core/engine/safe_round.h"

#include <cmath>
#include <ranges>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/engine/bystanders.h"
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

bool IsBroken(const targets::Assessment& assessment) {
  return assessment.verdict > targets::Verdict::kPartial;
}

class Search {
 public:
  Search(RoundKind round, const Plan& plan, const Fitted& start, Job& job)
      : round_(round),
        plan_(plan),
        start_(start),
        job_(job),
        bystanders_(start.model, job.request),
        chosen_(job.request.targets),
        at_start_(job.journal),
        best_journal_(job.journal) {}

  absl::StatusOr<std::optional<Fitted>> Run() {
    const int64_t used = job_.budget.used();
    ASSIGN_OR_RETURN(plain_, round_(start_));
    const Target* harmed = plain_ ? bystanders_.FirstHarmed(plain_->end) : nullptr;
    const bool first_pays = FirstMayPayForOthers(plain_ ? plain_->end : start_);
    if (harmed == nullptr && !first_pays)
      return plain_ ? std::optional(std::move(plain_->end)) : std::nullopt;
    if (!plain_) plain_ = {start_, {.excuse = Excuse::kMend}};

    Journal unchanged = job_.journal;
    unchanged.ForgetChangesSince(at_start_);
    RETURN_IF_ERROR(OfferShielded(*plain_, {}));
    if (FallsShort()) RETURN_IF_ERROR(Attempt([&] { return OfferJoint(harmed); }));
    if (first_pays || FallsShort(/*count=*/1))
      RETURN_IF_ERROR(Attempt([&] { return OfferFirstAlone(); }));

    job_.journal = std::move(best_ ? best_journal_ : unchanged);
    if (!best_) job_.budget.Release(job_.budget.used() - used);
    if (harmed != nullptr && FallsShort()) NoteWhatWasForgone(*harmed);
    return std::move(best_);
  }

 private:
  // Gives back the constants of offers that were not kept.
  absl::Status Attempt(absl::FunctionRef<absl::Status()> offer) {
    const int64_t used = job_.budget.used();
    const int kept = offers_kept_;
    RETURN_IF_ERROR(offer());
    if (offers_kept_ == kept) job_.budget.Release(job_.budget.used() - used);
    return absl::OkStatus();
  }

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

  // Whether it meets its terms, and is better than the best so far.
  bool Improves(const Fitted& end, const Terms& terms) const {
    return !FindHarm(start_.assessments, end.assessments, terms.excuse) &&
           terms.IsMetBy(start_, end) && (!best_ || Rank(end) < Rank(*best_));
  }

  // With the journal as it now is. It must harm no bystander.
  void Keep(Fitted end) {
    ++offers_kept_;
    best_ = std::move(end);
    best_journal_ = job_.journal;
  }

  // The round from its start, for other targets. The result is assessed for the chosen ones.
  RoundResult RoundFor(Targets targets) {
    job_.journal = at_start_;
    job_.request.targets = std::move(targets);
    RoundResult advance = round_({start_.model, job_.request.Assess(start_.model)});
    job_.request.targets = chosen_;
    job_.precedents.Reset();
    if (advance.ok() && *advance)
      (*advance)->end.assessments = job_.request.Assess((*advance)->end.model);
    return advance;
  }

  // With its ops kept from the bystanders, and from `others`, where they would break those.
  absl::Status OfferShielded(const Advance& advance, absl::Span<const Target* const> others) {
    job_.request.bystanders = bystanders_.All(advance.end);
    absl::c_copy(others, std::back_inserter(job_.request.bystanders));
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    ASSIGN_OR_RETURN(std::optional<Fitted> end,
                     RunPasses(plan_.for_bystanders, plan_, advance.end, job_));
    Fitted shielded = std::move(end).value_or(advance.end);
    if (Improves(shielded, advance.terms) && bystanders_.FirstHarmed(shielded) == nullptr)
      Keep(std::move(shielded));
    return absl::OkStatus();
  }

  // With forms that suit the bystanders too. Each that is harmed joins the targets.
  absl::Status OfferJoint(const Target* harmed) {
    Targets targets = chosen_;
    const absl::Cleanup restore = [this] { job_.request.bystanders.clear(); };
    while (harmed != nullptr && !absl::c_linear_search(targets, harmed)) {
      targets.push_back(harmed);
      job_.request.bystanders.push_back(harmed);
      ASSIGN_OR_RETURN(std::optional<Advance> joint, RoundFor(targets));
      harmed = joint ? bystanders_.FirstHarmed(joint->end) : nullptr;
      if (joint && harmed == nullptr && Improves(joint->end, joint->terms))
        Keep(std::move(joint->end));
    }
    return absl::OkStatus();
  }

  // Forms for the other targets are wasted where their ops must stay on the CPU after all.
  absl::Status OfferFirstAlone() {
    ASSIGN_OR_RETURN(const std::optional<Advance> alone, RoundFor({chosen_.front()}));
    return alone ? OfferShielded(*alone, absl::MakeSpan(chosen_).subspan(1)) : absl::OkStatus();
  }

  void NoteWhatWasForgone(const Target& harmed) {
    const auto name = [](std::string* out, const Target* target) {
      absl::StrAppend(out, target->name());
    };
    job_.journal.Skipped(
        *plan_.for_bystanders.front()->labels.front(),
        Decline(absl::StrCat("more could move to the GPU, but ", harmed.name(),
                             " would fail on it or miscompute it; --target ",
                             absl::StrJoin(chosen_, ",", name), " leaves that runtime out"),
                kNeedsFewerTargets));
  }

  RoundKind round_;
  const Plan& plan_;
  const Fitted& start_;
  Job& job_;
  Bystanders bystanders_;
  const Targets chosen_;
  const Journal at_start_;
  // What the round gives if nothing hinders it.
  std::optional<Advance> plain_;
  std::optional<Fitted> best_;
  Journal best_journal_;
  int offers_kept_ = 0;
};

}  // namespace

absl::StatusOr<std::optional<Fitted>> RunSafely(RoundKind round, const Plan& plan,
                                                const Fitted& start, Job& job) {
  if (job.request.options.targets().empty()) return Search(round, plan, start, job).Run();
  ASSIGN_OR_RETURN(std::optional<Advance> advance, round(start));
  return advance ? std::optional(std::move(advance->end)) : std::nullopt;
}

}  // namespace litefit::engine
