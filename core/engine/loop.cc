#include "core/engine/loop.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

#include "core/base/status.h"

namespace litefit::engine {
namespace {

// Each commit improves the score of its neighbourhood, so the loop ends by itself. This cap is
// for rules that look further than that.
constexpr int64_t kMaxCommitsPerOp = 16;

// To keep an op on the CPU can bring another partition, with hazards of its own, to the GPU.
constexpr int kMaxPlacements = 24;

constexpr size_t kChangesPerCharge = 64;

// The guard runs the loop again and again. It may do so this often, and
// over this many ops in all.
constexpr int64_t kMaxAttempts = 64;
constexpr int64_t kMinAttempts = 6;
constexpr int64_t kMaxAttemptedOps = 200'000;
// Three targets or more seldom agree, and each attempt costs more.
constexpr int64_t kMaxManyTargetOps = 4000;
// A round with bystanders among its targets is only one offer of several, and is the dearest.
constexpr int64_t kMaxJointOps = 600;
// More costly forms than this are taken all together, or not at all.
constexpr int64_t kMaxCostlyRoots = 6;

struct CommittedChange {
  // The op that the loop began with: its graph's index, and its lineage.
  Suspect root;
  Site site;
  Change change;
};

using targets::AnyRule;
using OpsByGraph = std::map<int, std::set<OpId>>;
using RuleTest = bool (*)(const targets::Rule*);

// With `only_if_it_loads`, for the targets that could run the model but for those ops.
OpsByGraph OpsWithFindings(const Assessments& assessments, RuleTest counts,
                           bool only_if_it_loads = false) {
  OpsByGraph ops;
  for (const targets::Assessment& assessment : assessments) {
    if (only_if_it_loads && !assessment.loads) continue;
    for (const auto& [rule, graph, op] : assessment.findings) {
      if (op != kNoOp && counts(rule)) ops[graph].insert(op);
    }
  }
  return ops;
}

// The roots of changes that mend a hazard, then of plain gains, then of those that buy one target's
// gain with another's loss.
std::vector<Attempt::Group> GroupSuspects(const std::vector<CommittedChange>& changes) {
  enum Kind : uint8_t { kMends, kGains, kTrades, kKinds };
  std::map<Suspect, Kind> kinds;
  for (const auto& [root, site, change] : changes) {
    const Findings total = change.score.total();
    const bool trades = std::ranges::any_of(change.score.by_target, [](const Findings& findings) {
      return findings.refused > 0 || findings.refused_reshapes > 0;
    });
    const Kind kind = total.wrong < 0 || total.fatal < 0 ? kMends : (trades ? kTrades : kGains);
    Kind& known = kinds.try_emplace(root, kind).first->second;
    if (known != kMends && kind != kGains) known = kind;
  }
  std::vector<Attempt::Group> groups(kKinds, {.is_priced_whole = true});
  groups[kMends].excuse = Excuse::kMend;
  for (const auto& [root, kind] : kinds) groups[kind].suspects.push_back(root);
  return groups;
}

class Loop {
 public:
  // Only at the roots in `lavish` may a change exceed the allowance. Those in `doomed` get nothing
  // but a last resort.
  Loop(ir::Model& model, Catalogue catalogue, const Suspects& banned, const Suspects& lavish,
       const Suspects& doomed, Job& job)
      : model_(model),
        catalogue_(catalogue),
        banned_(banned),
        lavish_(lavish),
        doomed_(doomed),
        job_(job) {}

  absl::StatusOr<Attempt> Run(const Assessments& start) {
    // A formula is recognised best as the converter wrote it, so its guard comes first.
    RETURN_IF_ERROR(Shorten());
    for (const RuleTest counts : {targets::IsAboutAFormula, targets::IsAboutHalf, AnyRule}) {
      for (const auto& [index, ops] : OpsWithFindings(start, counts)) {
        RETURN_IF_ERROR(Sweep(index, {ops.begin(), ops.end()}, counts));
      }
    }
    for (int placements = 1;; ++placements) {
      Assessments assessments = changes_.empty() ? start : job_.request.Assess(model_);
      const size_t before = changes_.size();
      for (const Turn turn : {Turn::kUsual, Turn::kLastResort}) {
        if (changes_.size() > before || placements > kMaxPlacements) break;
        if (turn == Turn::kLastResort && !job_.request.limits().shares_graph_with_cpu) break;
        for (const auto& [index, ops] :
             OpsWithFindings(assessments, targets::IsHazard, /*only_if_it_loads=*/true)) {
          RETURN_IF_ERROR(MendAsPlaced(index, ops, assessments, turn));
        }
      }
      if (changes_.size() == before)
        return Attempt{.assessments = std::move(assessments), .groups = GroupSuspects(changes_)};
    }
  }

  std::vector<CommittedChange>& changes() { return changes_; }
  // The roots at which a better candidate was passed over for its cost.
  const Suspects& withheld() const { return withheld_; }

 private:
  absl::StatusOr<bool> Improve(int index, Rewriter& rewriter, OpId op, Turn turn) {
    const Graph& graph = model_.graphs[index];
    const Suspect root(index, graph.op(op).lineage);
    if (!graph.is_live(op) || banned_.contains(root)) return false;
    if (doomed_.contains(root) && turn != Turn::kLastResort && turn != Turn::kShorten) return false;
    ASSIGN_OR_RETURN(std::optional<Change> change,
                     rewriter.Improve(op, turn, lavish_.contains(root)));
    if (rewriter.withheld_costly()) withheld_.insert(root);
    if (!change) return false;
    if (turn == Turn::kLastResort && change->score.total().about_half < 0)
      job_.journal.MadeDoWithout(kNeedsFp32);
    for (const Step& step : change->steps)
      job_.journal.Applied(step.rewrite->label, SiteOf(graph, op), step.cost, step.check);
    changes_.push_back({root, SiteOf(graph, op), *std::move(change)});
    if (changes_.size() % kChangesPerCharge == 0) RETURN_IF_ERROR(job_.memory.Cover(model_));
    return true;
  }

  // Neither proven ranges nor a place outside the partition may keep a formula from its short form.
  absl::Status Shorten() {
    for (const Rewrite* rewrite : catalogue_) {
      if (!rewrite->shortens || !job_.request.settings.fp16) continue;
      for (int index = 0; Graph& graph : model_.graphs) {
        Rewriter rewriter(graph, catalogue_, job_);
        for (OpId op = 0, limit = graph.op_id_limit(); op < limit; ++op) {
          if (rewrite->matches(graph.op(op).code))
            RETURN_IF_ERROR(Improve(index, rewriter, op, Turn::kShorten).status());
        }
        ++index;
      }
    }
    return absl::OkStatus();
  }

  // Improves the ops that break a rule which `counts`. The last sweep meets ops that are cut off
  // from the GPU, so it starts no guard.
  absl::Status Sweep(int index, std::deque<OpId> work, RuleTest counts) {
    Graph& graph = model_.graphs[index];
    Rewriter rewriter(graph, catalogue_, job_);
    const size_t most_changes = changes_.size() + kMaxCommitsPerOp * graph.op_count();
    for (; !work.empty() && changes_.size() < most_changes; work.pop_front()) {
      const OpId op = work.front();
      if (!graph.is_live(op)) continue;
      const targets::BrokenRules rules = job_.request.Inspect(graph, op);
      if (std::ranges::none_of(rules, counts) ||
          (counts == AnyRule && std::ranges::all_of(rules, targets::IsAboutHalf)))
        continue;
      const Graph::Mark mark = graph.mark();
      ASSIGN_OR_RETURN(const bool changed, Improve(index, rewriter, op, Turn::kUsual));
      if (!changed) continue;
      const auto revisit = [&](OpId id) {
        if (!IsWideNeighbour(graph, id, op)) work.push_back(id);
      };
      std::ranges::for_each(NeighboursOfEdits(graph, mark), revisit);
      for (OpId added = mark.ops; added < graph.op_id_limit(); ++added) revisit(added);
    }
    return absl::OkStatus();
  }

  // Some hazards lie at the edge of the GPU's partition, which a sweep cannot see.
  absl::Status MendAsPlaced(int index, const std::set<OpId>& ops, const Assessments& assessments,
                            Turn turn) {
    Graph& graph = model_.graphs[index];
    Request request = job_.request;
    for (const targets::Assessment& assessment : assessments) {
      request.stranded.push_back(targets::FindStranded(assessment, graph, index));
    }
    Rewriter rewriter(graph, catalogue_, request, job_);
    // What follows a last resort could bring the op back, in the form that it is to do without.
    std::vector<const Rewrite*> plain;
    std::ranges::copy_if(catalogue_, std::back_inserter(plain), [](const Rewrite* rewrite) {
      return rewrite->role() == Role::kCleanUp || rewrite->role() == Role::kLastResort;
    });
    Rewriter evicter(graph, plain, request, job_);
    for (const OpId op : ops) {
      const bool is_doomed = doomed_.contains({index, graph.op(op).lineage});
      RETURN_IF_ERROR(Improve(index, is_doomed ? evicter : rewriter, op, turn).status());
    }
    return absl::OkStatus();
  }

  ir::Model& model_;
  Catalogue catalogue_;
  const Suspects& banned_;
  const Suspects& lavish_;
  const Suspects& doomed_;
  Job& job_;
  std::vector<CommittedChange> changes_;
  Suspects withheld_;
};

// One run of the loop.
struct Outcome {
  Suspects lavish;
  Attempt attempt;
  std::vector<CommittedChange> changes;
  Draft draft;
};

// The roots whose mends added ops, all of which ended on every target's CPU.
Suspects WastedRoots(const ir::Model& model, const Outcome& outcome) {
  Suspects wasted;
  bool has_last_resort = false;
  for (const auto& [root, site, change] : outcome.changes) {
    const bool is_last_resort = change.steps.front().rewrite->role() == Role::kLastResort;
    has_last_resort |= is_last_resort;
    if (!is_last_resort && change.score.total().fatal < 0 && change.score.cost.ops > 0)
      wasted.insert(root);
  }
  if (!has_last_resort) return {};
  for (const targets::Assessment& assessment : outcome.attempt.assessments) {
    if (assessment.verdict != targets::Verdict::kPartial) return {};
    for (int index = 0; const auto& placement : assessment.placements) {
      for (const Node& node : LiveNodes(model.graphs[index])) {
        if (std::cmp_less(node.id(), placement.on_gpu.size()) && placement.on_gpu[node.id()])
          wasted.erase({index, node.op().lineage});
      }
      ++index;
    }
  }
  return wasted;
}

// Replaces `best`, which is undone, if the loop is as good and faster without forms at `wasted`.
absl::Status OfferLean(ir::Model& model, Catalogue catalogue, const Assessments& start,
                       const Suspects& banned, const Suspects& wasted, Outcome& best, Job& job) {
  job.trace.Say("again, without forms at ", wasted.size(), " ops that ended on the CPU");
  Transaction edit(job, absl::MakeSpan(model.graphs));
  const Suspects none;
  Loop lean(model, catalogue, banned, none, wasted, job);
  ASSIGN_OR_RETURN(Attempt attempt, lean.Run(start));
  Draft draft = edit.Undo();
  const Assessments& was = best.attempt.assessments;
  if (CheckNoRegression(was, attempt.assessments, Excuse::kNone, job.request).ok() &&
      SecondsOf(attempt.assessments) < SecondsOf(was))
    best = {none, std::move(attempt), std::move(lean.changes()), std::move(draft)};
  return absl::OkStatus();
}

// What a costly form saves shows only in the partitions. So the loop runs without such forms, and
// if it has passed some over, with them all, and then with each one's place changed in turn.
absl::StatusOr<Outcome> RunAtLeastCost(ir::Model& model, Catalogue catalogue,
                                       const Assessments& start, const Suspects& banned,
                                       int64_t attempts, Job& job) {
  Transaction edit(job, absl::MakeSpan(model.graphs));
  const Suspects none;
  Loop thrifty(model, catalogue, banned, none, none, job);
  ASSIGN_OR_RETURN(Attempt first, thrifty.Run(start));
  Outcome best = {.attempt = std::move(first), .changes = std::move(thrifty.changes())};
  const Suspects& costly = thrifty.withheld();
  const Suspects wasted = WastedRoots(model, best);
  if (costly.empty() && wasted.empty()) {
    edit.Commit();
    return best;
  }
  best.draft = edit.Undo();
  if (!wasted.empty())
    RETURN_IF_ERROR(OfferLean(model, catalogue, start, banned, wasted, best, job));
  const Assessments floor = best.attempt.assessments;
  const auto offer = [&](Suspects lavish) -> absl::Status {
    job.trace.Say("again, with costly forms at ", lavish.size(), " ops");
    Transaction other(job, absl::MakeSpan(model.graphs));
    Loop loop(model, catalogue, banned, lavish, none, job);
    ASSIGN_OR_RETURN(Attempt attempt, loop.Run(start));
    Draft draft = other.Undo();
    const Assessments& now = attempt.assessments;
    // A model that has to be mended anyway gets the mend that is clearly the faster.
    const bool at_any_cost = Mends(start, now) && IsClearlyFaster(now, floor);
    if (CheckNoRegression(floor, now, Excuse::kMend, job.request, at_any_cost).ok() &&
        IsBetterBuy(now, best.attempt.assessments))
      best = {std::move(lavish), std::move(attempt), std::move(loop.changes()), std::move(draft)};
    return absl::OkStatus();
  };
  if (!costly.empty()) RETURN_IF_ERROR(offer(costly));
  if (costly.size() > 1 && std::ssize(costly) <= std::min(attempts, kMaxCostlyRoots)) {
    for (const Suspect& root : costly) {
      Suspects lavish = best.lavish;
      if (lavish.erase(root) == 0) lavish.insert(root);
      RETURN_IF_ERROR(offer(std::move(lavish)));
    }
  }
  std::move(best.draft).Redo();
  return best;
}

}  // namespace

absl::Status RunLoop(ir::Model& model, Catalogue catalogue, const Assessments& start,
                     bool at_any_cost, Job& job) {
  int64_t ops = 1;
  for (const Graph& graph : model.graphs) ops += graph.op_count();
  const int64_t budget = job.request.targets.size() > 2 ? kMaxManyTargetOps : kMaxAttemptedOps;
  const int64_t attempts = job.request.bystanders.empty()
                               ? std::clamp(budget / ops, kMinAttempts, kMaxAttempts)
                               : std::min(kMaxJointOps / ops, kMaxAttempts);
  job.allowance = Allowance::For(start.front().cost, job.request.options);
  std::vector<CommittedChange> all;
  const auto run = [&](const Suspects& left_out) -> absl::StatusOr<Attempt> {
    ASSIGN_OR_RETURN(Outcome outcome,
                     RunAtLeastCost(model, catalogue, start, left_out, attempts, job));
    if (all.empty()) all = std::move(outcome.changes);
    outcome.attempt.at_any_cost = at_any_cost;
    return std::move(outcome.attempt);
  };
  ASSIGN_OR_RETURN(const Bisection found, RunGuarded({absl::MakeSpan(model.graphs), attempts, run,
                                                      [](Attempt& /*best*/) {}},
                                                     start, job));
  for (const auto& [root, site, change] : all) {
    if (found.left_out.contains(root))
      job.journal.Skipped(change.steps.front().rewrite->label, found.regression, site,
                          change.score.cost);
  }
  return absl::OkStatus();
}

absl::Status ExplainLeftovers(ir::Model& model, const Assessments& assessments, Catalogue catalogue,
                              Job& job) {
  job.allowance = Allowance::For(assessments.front().cost, job.request.options);
  for (const auto& [index, ops] : OpsWithFindings(assessments, AnyRule)) {
    Graph& graph = model.graphs[index];
    Rewriter rewriter(graph, catalogue, job);
    for (const OpId op : ops) {
      if (!job.request.HasFinding(graph, op)) continue;
      ASSIGN_OR_RETURN(job.remarks[std::pair(index, op)], rewriter.Explain(op));
    }
  }
  return absl::OkStatus();
}

}  // namespace litefit::engine
