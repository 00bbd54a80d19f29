#include "core/engine/never_worse.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "core/base/status.h"
#include "core/engine/loop.h"

namespace litefit::engine {
namespace {

using targets::Assessment;
using targets::Severity;
using targets::Verdict;

// The search for the changes at fault runs the loop again and again. It may do so this often, and
// over this many ops in all; whatever it has not cleared by then stays undone.
constexpr int64_t kMaxAttempts = 64;
constexpr int64_t kMinAttempts = 6;
constexpr int64_t kMaxAttemptedOps = 200'000;
// A round with bystanders among its targets is only one offer of several, and is the dearest.
constexpr int64_t kMaxJointOps = 600;

// Less than shows in a whole percentage. One target may lose that for another's better verdict,
// or for its guards.
constexpr double kNegligibleShare = 0.005;

Findings CountFindings(const Assessment& assessment) {
  Findings counts;
  for (const targets::Finding& finding : assessment.findings) {
    if (finding.rule->severity == Severity::kWrong) ++counts.wrong;
    if (finding.rule->severity == Severity::kFatal) ++counts.fatal;
    if (finding.rule->severity == Severity::kRefused) ++counts.refused;
    if (finding.rule->severity == Severity::kWarning) counts.warnings += IsAboutHalf(finding.rule);
  }
  return counts;
}

bool IsRight(const Assessment& assessment) { return assessment.verdict < Verdict::kFails; }

const targets::Rule* FirstHazard(const Assessment& assessment) {
  for (const targets::Finding& finding : assessment.findings) {
    if (IsHazard(finding.rule)) return finding.rule;
  }
  return nullptr;
}

bool Gains(const Assessment& before, const Assessment& after) {
  if (after.verdict != before.verdict) return after.verdict < before.verdict;
  return (before.verdict == Verdict::kPartial && after.cpu_work < before.cpu_work) ||
         CountFindings(after) < CountFindings(before);
}

// A run of the loop with some roots banned.
struct Attempt {
  // By graph, once the run has been undone.
  std::vector<Graph::Patch> patches;
  std::vector<CommittedChange> changes;
  Assessments assessments;
  int64_t reserved_bytes = 0;
  // OK if no target is worse.
  absl::Status harm;
};

// Roots, those that are least likely to be at fault first: the ones that mend a hazard, then plain
// gains, then those that buy one target's gain with another's loss.
std::vector<std::vector<Root>> GroupSuspects(const std::vector<CommittedChange>& changes) {
  enum Kind : uint8_t { kMends, kGains, kTrades, kKinds };
  std::map<Root, Kind> kinds;
  for (const auto& [root, site, change] : changes) {
    const Findings total = change.score.total();
    const bool trades = std::ranges::any_of(change.score.by_target, [](const Findings& findings) {
      return findings.refused > 0 || findings.refused_reshapes > 0;
    });
    const Kind kind = total.wrong < 0 || total.fatal < 0 ? kMends : (trades ? kTrades : kGains);
    Kind& known = kinds.try_emplace(root, kind).first->second;
    if (known != kMends && kind != kGains) known = kind;
  }
  std::vector<std::vector<Root>> groups(kKinds);
  for (const auto& [root, kind] : kinds) groups[kind].push_back(root);
  return groups;
}

// Finds a large set of the loop's changes that harms no target, by halving.
class Search {
 public:
  Search(ir::Model& model, Catalogue catalogue, const Assessments& start, Job& job)
      : model_(model), catalogue_(catalogue), start_(start), floor_(start), job_(job) {
    int64_t ops = 1;
    for (const Graph& graph : model.graphs) {
      ops += graph.op_count();
      marks_.push_back(graph.mark());
    }
    attempts_left_ = job.request.bystanders.empty()
                         ? std::clamp(kMaxAttemptedOps / ops, kMinAttempts, kMaxAttempts)
                         : std::min(kMaxJointOps / ops, kMaxAttempts);
  }

  // Makes the changes, and gives them.
  absl::StatusOr<std::vector<CommittedChange>> Run() {
    ASSIGN_OR_RETURN(Attempt everything, AttemptWithout({}, /*mends=*/false));
    if (everything.harm.ok()) return std::move(everything.changes);
    Undo(everything);
    job_.budget.Release(everything.reserved_bytes);
    harm_ = everything.harm;
    undone_ = std::move(everything.changes);
    everything = {};

    for (const CommittedChange& change : undone_) banned_.insert(change.root);
    for (bool mends = true; const std::vector<Root>& group : GroupSuspects(undone_)) {
      RETURN_IF_ERROR(Admit(group, std::exchange(mends, false)));
    }
    std::erase_if(undone_, [this](const auto& change) { return !banned_.contains(change.root); });
    for (size_t index = 0; index < best_.patches.size(); ++index) {
      model_.graphs[index].Redo(std::move(best_.patches[index]));
    }
    return std::move(best_.changes);
  }

  const std::vector<CommittedChange>& undone() const { return undone_; }
  const absl::Status& harm() const { return harm_; }

 private:
  void Undo(Attempt& attempt) {
    for (size_t index = 0; index < marks_.size(); ++index) {
      attempt.patches.push_back(model_.graphs[index].Undo(marks_[index]));
    }
  }

  // If the changes that are not banned only mend hazards, they may cost other targets CPU work.
  absl::StatusOr<Attempt> AttemptWithout(const std::set<Root>& banned, bool mends) {
    const int64_t used = job_.budget.used();
    Attempt attempt;
    ASSIGN_OR_RETURN(LoopResult result, RunLoop(model_, start_, catalogue_, banned, job_));
    attempt.changes = std::move(result.changes);
    attempt.assessments = std::move(result.assessments);
    attempt.reserved_bytes = job_.budget.used() - used;
    const Excuse excuse = mends ? Excuse::kMend : Excuse::kNone;
    if (const std::optional<Harm> harm = FindHarm(floor_, attempt.assessments, excuse)) {
      attempt.harm = Undone(*harm, job_.request);
    }
    return attempt;
  }

  absl::Status Admit(absl::Span<const Root> roots, bool mends) {
    if (roots.empty() || attempts_left_-- <= 0) return absl::OkStatus();
    std::set<Root> banned = banned_;
    for (const Root& root : roots) banned.erase(root);
    {
      ASSIGN_OR_RETURN(Attempt attempt, AttemptWithout(banned, mends));
      Undo(attempt);
      if (attempt.harm.ok()) {
        job_.budget.Release(best_.reserved_bytes);
        for (size_t target = 0; target < floor_.size(); ++target) {
          // What the mending costs is settled, and what it gains may not be traded away.
          if (mends) floor_[target] = attempt.assessments[target];
        }
        best_ = std::move(attempt);
        banned_ = std::move(banned);
        return absl::OkStatus();
      }
      job_.budget.Release(attempt.reserved_bytes);
    }
    if (roots.size() == 1) return absl::OkStatus();
    RETURN_IF_ERROR(Admit(roots.first(roots.size() / 2), mends));
    return Admit(roots.subspan(roots.size() / 2), mends);
  }

  ir::Model& model_;
  std::vector<Graph::Mark> marks_;
  Catalogue catalogue_;
  const Assessments& start_;
  Assessments floor_;
  Job& job_;
  int64_t attempts_left_ = 0;
  std::set<Root> banned_;
  Attempt best_;
  std::vector<CommittedChange> undone_;
  absl::Status harm_;
};

}  // namespace

std::optional<Harm> FindHarm(const Assessments& before, const Assessments& after, Excuse excuse) {
  bool excused = excuse == Excuse::kFlag;
  double slack = 0;
  for (size_t target = 0; target < before.size(); ++target) {
    if (after[target].verdict < before[target].verdict ||
        CountFindings(after[target]).warnings < CountFindings(before[target]).warnings)
      slack = kNegligibleShare;
    excused |= excuse == Excuse::kMend && !IsRight(before[target]) && IsRight(after[target]);
  }
  for (size_t target = 0; target < before.size(); ++target) {
    const Assessment& was = before[target];
    const Assessment& now = after[target];
    if (excused && IsRight(now)) continue;
    if (now.verdict > was.verdict) return Harm{target, /*worse_verdict=*/true, FirstHazard(now)};
    // A share that falls only because there is less work in all is no loss.
    const bool loses =
        now.cpu_work > was.cpu_work && now.GpuWorkShare() < was.GpuWorkShare() - slack;
    if (IsRight(was) && loses) return Harm{target};
  }
  return std::nullopt;
}

absl::Status Undone(const Harm& harm, const Request& request) {
  const bool has_others = request.targets.size() > 1;
  return Decline(
      absl::StrCat(
          "undone: it would leave ", request.targets[harm.target]->name(),
          harm.worse_verdict ? " with a worse verdict" : " a larger share of the work on the CPU",
          harm.hazard != nullptr ? absl::StrCat(" (", harm.hazard->id, ")") : "",
          has_others ? "; --target can leave that runtime out" : ""),
      has_others ? kNeedsFewerTargets : Needs());
}

bool IsGain(const Assessments& before, const Assessments& after) {
  return !std::ranges::equal(before, after, std::not_fn(Gains));
}

absl::Status RunLoopNeverWorse(ir::Model& model, Catalogue catalogue, const Assessments& floor,
                               Job& job) {
  Search search(model, catalogue, floor, job);
  ASSIGN_OR_RETURN(const std::vector<CommittedChange> changes, search.Run());
  for (const auto& [root, site, change] : search.undone()) {
    job.journal.Skipped(change.steps.front().rewrite->label, search.harm(), site,
                        change.score.cost);
  }
  for (const auto& [root, site, change] : changes) {
    if (change.steps.front().rewrite->role == Role::kLastResort &&
        change.score.total().about_half < 0)
      job.journal.MadeDoWithout(kNeedsFp32);
    for (const Step& step : change.steps) {
      job.journal.Applied(step.rewrite->label, site, step.cost, step.check);
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::engine
