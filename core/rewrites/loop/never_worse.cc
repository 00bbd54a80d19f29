#include "core/rewrites/loop/never_worse.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "core/rewrites/loop/loop.h"

namespace litefit::rewrites {
namespace {

using targets::Assessment;
using targets::Severity;
using targets::Verdict;

// The search for the changes at fault runs the loop again and again. It may do so this often, and
// over this many ops in all; whatever it has not cleared by then stays undone.
constexpr int64_t kMaxAttempts = 64;
constexpr int64_t kMinAttempts = 6;
constexpr int64_t kMaxAttemptedOps = 200'000;
constexpr int kMaxRounds = 4;

Findings CountFindings(const Assessment& assessment) {
  Findings counts;
  for (const targets::Finding& finding : assessment.findings) {
    if (finding.rule->severity == Severity::kWrong) ++counts.wrong;
    if (finding.rule->severity == Severity::kFatal) ++counts.fatal;
    if (finding.rule->severity == Severity::kRefused) ++counts.refused;
  }
  return counts;
}

// Whether the verdict is worse, or the model runs both times and leaves the CPU more to do.
bool IsWorse(const Assessment& before, const Assessment& after) {
  if (after.verdict != before.verdict) return after.verdict > before.verdict;
  return before.verdict == Verdict::kPartial && after.cpu_work > before.cpu_work;
}

// The model after the loop has run with some sites banned.
struct Attempt {
  ir::Model model;
  std::vector<CommittedChange> changes;
  Assessments assessments;
  int64_t reserved_bytes = 0;
  // Empty if no target is worse.
  std::string harm;
};

// Sites, those that are least likely to be at fault first: the ones that mend a hazard, then plain
// gains, then those that buy one target's gain with another's loss.
std::vector<std::vector<Site>> GroupSuspects(const std::vector<CommittedChange>& changes) {
  enum Kind : uint8_t { kMends, kGains, kTrades, kKinds };
  std::map<Site, Kind> kinds;
  for (const auto& [site, change] : changes) {
    const Findings total = change.score.total();
    const bool trades = std::ranges::any_of(change.score.by_target, [](const Findings& findings) {
      return findings.refused > 0 || findings.refused_reshapes > 0;
    });
    const Kind kind = total.wrong < 0 || total.fatal < 0 ? kMends : (trades ? kTrades : kGains);
    Kind& known = kinds.try_emplace(site, kind).first->second;
    if (known != kMends && kind != kGains) known = kind;
  }
  std::vector<std::vector<Site>> groups(kKinds);
  for (const auto& [site, kind] : kinds) groups[kind].push_back(site);
  return groups;
}

// Finds a large set of the loop's changes that harms no target, by halving.
class Search {
 public:
  Search(const ir::Model& start, Catalogue catalogue, Assessments floor, Job& job)
      : start_(start), catalogue_(catalogue), floor_(std::move(floor)), job_(job) {
    int64_t ops = 1;
    for (const ir::Graph& graph : start.graphs) ops += graph.op_count();
    attempts_left_ = std::clamp(kMaxAttemptedOps / ops, kMinAttempts, kMaxAttempts);
  }

  // Nothing if every change had to be undone.
  absl::StatusOr<std::optional<Attempt>> Run() {
    ASSIGN_OR_RETURN(Attempt everything, AttemptWithout({}, /*mends=*/false));
    if (everything.harm.empty()) return everything;
    job_.budget.Release(everything.reserved_bytes);
    harm_ = everything.harm;
    undone_ = std::move(everything.changes);
    everything = {};

    for (const CommittedChange& change : undone_) banned_.insert(change.site);
    for (bool mends = true; const std::vector<Site>& group : GroupSuspects(undone_)) {
      RETURN_IF_ERROR(Admit(group, std::exchange(mends, false)));
    }
    std::erase_if(undone_, [this](const auto& change) { return !banned_.contains(change.site); });
    return std::move(best_);
  }

  const std::vector<CommittedChange>& undone() const { return undone_; }
  const std::string& harm() const { return harm_; }

 private:
  // If the changes that are not banned only mend hazards, they may cost other targets CPU work.
  absl::StatusOr<Attempt> AttemptWithout(const std::set<Site>& banned, bool mends) {
    const int64_t used = job_.budget.used();
    Attempt attempt{.model = start_};
    ASSIGN_OR_RETURN(attempt.changes, RunLoop(attempt.model, catalogue_, banned, job_));
    attempt.reserved_bytes = job_.budget.used() - used;
    attempt.assessments = job_.request.Assess(attempt.model);
    if (mends && KeepsThePromise(floor_, attempt.assessments)) return attempt;
    for (size_t target = 0; target < floor_.size(); ++target) {
      const Assessment& after = attempt.assessments[target];
      if (!IsWorse(floor_[target], after)) continue;
      attempt.harm = absl::StrCat("undone: it would leave ", job_.request.targets[target]->name(),
                                  after.verdict > floor_[target].verdict ? " with a worse verdict"
                                                                         : " more work on the CPU",
                                  floor_.size() > 1 ? "; --target can leave that runtime out" : "");
    }
    return attempt;
  }

  absl::Status Admit(absl::Span<const Site> sites, bool mends) {
    if (sites.empty() || attempts_left_-- <= 0) return absl::OkStatus();
    std::set<Site> banned = banned_;
    for (const Site& site : sites) banned.erase(site);
    {
      ASSIGN_OR_RETURN(Attempt attempt, AttemptWithout(banned, mends));
      if (attempt.harm.empty()) {
        if (best_) job_.budget.Release(best_->reserved_bytes);
        for (size_t target = 0; target < floor_.size(); ++target) {
          int& allowed = floor_[target].cpu_work;
          allowed = std::max(allowed, attempt.assessments[target].cpu_work);
        }
        best_ = std::move(attempt);
        banned_ = std::move(banned);
        return absl::OkStatus();
      }
      job_.budget.Release(attempt.reserved_bytes);
    }
    if (sites.size() == 1) return absl::OkStatus();
    RETURN_IF_ERROR(Admit(sites.first(sites.size() / 2), mends));
    return Admit(sites.subspan(sites.size() / 2), mends);
  }

  const ir::Model& start_;
  Catalogue catalogue_;
  Assessments floor_;
  Job& job_;
  int64_t attempts_left_ = 0;
  std::set<Site> banned_;
  std::optional<Attempt> best_;
  std::vector<CommittedChange> undone_;
  std::string harm_;
};

}  // namespace

bool KeepsThePromise(const Assessments& before, const Assessments& after) {
  bool mended = false;
  bool more_work = false;
  for (size_t target = 0; target < before.size(); ++target) {
    const Verdict was = before[target].verdict;
    if (after[target].verdict > was) return false;
    mended |= was >= Verdict::kFails && after[target].verdict < was;
    more_work |= IsWorse(before[target], after[target]);
  }
  return mended || !more_work;
}

bool IsGain(const Assessment& before, const Assessment& after) {
  if (after.verdict != before.verdict) return after.verdict < before.verdict;
  if (before.verdict == Verdict::kFull) return false;
  return (before.verdict == Verdict::kPartial && after.cpu_work < before.cpu_work) ||
         CountFindings(after) < CountFindings(before);
}

absl::StatusOr<Assessments> RunLoopNeverWorse(ir::Model& model, Catalogue catalogue,
                                              const Assessments& floor, Job& job) {
  // A second run would search afresh from the result, and might clear more. So search until that
  // finds nothing.
  std::optional<Assessments> reached;
  for (int round = 1;; ++round) {
    Search search(model, catalogue, reached ? *reached : floor, job);
    ASSIGN_OR_RETURN(std::optional<Attempt> attempt, search.Run());
    const bool changed = attempt && !attempt->changes.empty();
    if (attempt) {
      for (const auto& [site, change] : attempt->changes) {
        for (const Step& step : change.steps) {
          job.journal.Applied(step.rewrite->label, site, step.cost, step.check);
        }
      }
      model = std::move(attempt->model);
      reached = std::move(attempt->assessments);
    }
    if (changed && !search.undone().empty() && round < kMaxRounds) continue;
    for (const auto& [site, change] : search.undone()) {
      job.journal.Skipped(change.steps.front().rewrite->label, search.harm(), site,
                          change.score.cost);
    }
    return reached ? *std::move(reached) : job.request.Assess(model);
  }
}

}  // namespace litefit::rewrites
