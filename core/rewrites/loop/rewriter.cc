#include "core/rewrites/loop/rewriter.h"

#include <algorithm>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/base/status.h"
#include "core/eval/compare.h"
#include "core/rewrites/loop/joins.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

using ir::Graph;
using ir::OpId;

// How many repairs may build on one another before anything has to be gained.
constexpr size_t kMaxNesting = 5;
constexpr int kCandidatesPerOp = 2000;

bool Pays(const Score& score, Role role) {
  if (score.EndangersATarget()) return false;
  return role == Role::kCleanUp ? score.BetterThan({}) : score.total() < Findings{};
}

// Compares each replacement with what it replaces, and gives the weakest check that any had.
absl::StatusOr<v1::Check> CheckValues(const Builder& builder, ir::TensorId first_new,
                                      Fidelity fidelity) {
  if (fidelity == Fidelity::kLossy) return v1::CHECK_SHAPES;
  eval::Coverage least = eval::Coverage::kEveryElement;
  for (const auto& [old_value, new_value] : builder.replacements()) {
    ASSIGN_OR_RETURN(const eval::Coverage coverage,
                     eval::Compare(old_value, new_value, first_new, fidelity == Fidelity::kExact));
    least = std::min(least, coverage);
  }
  if (least == eval::Coverage::kNothing) return v1::CHECK_SHAPES;
  return least == eval::Coverage::kSample ? v1::CHECK_SAMPLE : v1::CHECK_EVERY_ELEMENT;
}

}  // namespace

bool Rewriter::Permissions::Allow(const Rewrite& rewrite) const {
  return (costly || rewrite.role != Role::kCostlyRepair) &&
         (rounding || rewrite.label.fidelity == Fidelity::kExact);
}

Rewriter::Permissions Rewriter::PermissionsAt(OpId op) const {
  const v1::Options& options = job_.request.options;
  return {.costly = options.require_full_gpu() || SeparatesPartitions(graph_, op, job_.request),
          .rounding = !options.exact_only()};
}

absl::StatusOr<std::optional<Change>> Rewriter::Improve(OpId op) {
  return ImproveWith(op, catalogue_);
}

absl::StatusOr<std::optional<Change>> Rewriter::Improve(OpId op, const Rewrite& rewrite) {
  return ImproveWith(op, {&rewrite});
}

absl::StatusOr<std::optional<Change>> Rewriter::ImproveWith(OpId op, Catalogue candidates) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  permissions_ = PermissionsAt(op);
  fuel_ = kCandidatesPerOp;
  objections_.clear();
  std::optional<Trial> best = Best(op, candidates, /*repair=*/true);
  RETURN_IF_ERROR(job_.budget.monitor_status());
  if (!best) return std::nullopt;
  graph_.Redo(std::move(best->patch));
  return std::move(best->change);
}

absl::Status Rewriter::Force(OpId op, const Rewrite& rewrite) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  if (!rewrite.matches(graph_.op(op).code) || !Node(graph_, op).IsUnderstood()) {
    return Decline("the op's operands or shapes are not understood");
  }
  const Graph::Mark mark = graph_.mark();
  const int64_t used = job_.budget.used();
  const absl::StatusOr<v1::Check> check = Build(op, rewrite);
  if (!check.ok()) {
    graph_.Undo(mark);
    job_.budget.Release(job_.budget.used() - used);
    return check.status();
  }
  ScoredPatch scored = UndoAndScore(graph_, mark, job_.request);
  graph_.Redo(std::move(scored.patch));
  job_.journal.Applied(rewrite.label, SiteOf(graph_, op), scored.score.cost, *check);
  return absl::OkStatus();
}

absl::Status Rewriter::Explain(OpId op) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  const Permissions granted = PermissionsAt(op);
  permissions_ = {.costly = true, .rounding = true};
  fuel_ = kCandidatesPerOp;
  objections_.clear();
  const std::optional<Trial> best = Best(op, catalogue_, /*repair=*/true);
  const Site site = SiteOf(graph_, op);
  if (best) {
    job_.budget.Release(best->reserved_bytes);
    const auto withheld = absl::c_find_if(
        best->change.steps, [&](const Step& step) { return !granted.Allow(*step.rewrite); });
    if (withheld != best->change.steps.end()) {
      const bool costly = withheld->rewrite->role == Role::kCostlyRepair && !granted.costly;
      job_.journal.Skipped(withheld->rewrite->label,
                           costly ? "it works through a whole table on each inference; "
                                    "--require-full-gpu allows that"
                                  : "it changes rounding, which --exact-only forbids",
                           site, best->change.score.cost);
    }
  }
  for (const auto& [rewrite, reason] : objections_) {
    job_.journal.Skipped(rewrite->label, reason, site);
  }
  return job_.budget.monitor_status();
}

std::optional<Rewriter::Trial> Rewriter::Best(OpId op, Catalogue candidates, bool repair) {
  const OpCode code = graph_.op(op).code;
  repair = repair && nesting_.size() < kMaxNesting && job_.request.HasFinding(graph_, op);
  std::optional<bool> understood;
  std::optional<Trial> best;
  for (const Rewrite* rewrite : candidates) {
    if ((!repair && rewrite->role != Role::kCleanUp) || !rewrite->matches(code) ||
        !permissions_.Allow(*rewrite) || absl::c_linear_search(nesting_, rewrite)) {
      continue;
    }
    if (!understood) understood = Node(graph_, op).IsUnderstood();
    if (!*understood || fuel_ <= 0) break;
    std::optional<Trial> trial = Try(op, *rewrite);
    if (!trial) continue;
    const Score& score = trial->change.score;
    if (Pays(score, rewrite->role) && (!best || score.BetterThan(best->change.score))) {
      std::swap(trial, best);
    }
    if (trial) job_.budget.Release(trial->reserved_bytes);
  }
  return best;
}

std::optional<Rewriter::Trial> Rewriter::Try(OpId op, const Rewrite& rewrite) {
  const Graph::Mark mark = graph_.mark();
  const int64_t used = job_.budget.used();
  const absl::StatusOr<v1::Check> check = Build(op, rewrite);
  if (!check.ok()) {
    graph_.Undo(mark);
    job_.budget.Release(job_.budget.used() - used);
    if (absl::IsOutOfRange(check.status()) || absl::IsInternal(check.status())) {
      std::pair objection(&rewrite, std::string(check.status().message()));
      if (!absl::c_linear_search(objections_, objection)) objections_.push_back(objection);
    }
    return std::nullopt;
  }
  --fuel_;
  std::vector<Step> steps = {{.rewrite = &rewrite, .check = *check}};
  nesting_.push_back(&rewrite);
  FollowUp(mark, op, steps);
  nesting_.pop_back();

  ScoredPatch scored = UndoAndScore(graph_, mark, job_.request);
  steps.front().cost = scored.score.cost;
  for (const Step& later : absl::MakeSpan(steps).subspan(1)) steps.front().cost -= later.cost;
  return Trial{.change = {std::move(steps), std::move(scored.score)},
               .patch = std::move(scored.patch),
               .reserved_bytes = job_.budget.used() - used};
}

absl::StatusOr<v1::Check> Rewriter::Build(OpId op, const Rewrite& rewrite) {
  const Node node(graph_, op);
  const ir::TensorId first_new = graph_.tensor_count();
  Builder builder(graph_, op, job_.budget);
  const Candidate candidate = rewrite.apply(node, builder, job_.request);
  RETURN_IF_ERROR(builder.status());
  RETURN_IF_ERROR(candidate.status());
  for (size_t slot = 0; slot < candidate->values.size(); ++slot) {
    builder.Replace(node.output(slot), candidate->values[slot]);
  }
  RETURN_IF_ERROR(builder.status());
  if (builder.replacements().empty()) return Decline("it changes nothing");
  ASSIGN_OR_RETURN(const v1::Check check, CheckValues(builder, first_new, rewrite.label.fidelity));
  RETURN_IF_ERROR(builder.Commit());
  return check;
}

// Clean-ups come first, so that no repair is spent on a reshape that is about to merge. Ops that
// stem from elsewhere get no repair here: their turn comes in the loop.
void Rewriter::FollowUp(const Graph::Mark& mark, OpId root, std::vector<Step>& steps) {
  const auto improve = [&](OpId op, bool repair) {
    if (!graph_.is_live(op)) return;
    std::optional<Trial> best = Best(op, catalogue_, repair);
    if (!best) return;
    graph_.Redo(std::move(best->patch));
    absl::c_copy(best->change.steps, std::back_inserter(steps));
  };
  for (const OpId op : NeighboursOfEdits(graph_, mark)) improve(op, /*repair=*/false);
  for (OpId op = mark.ops; op < graph_.op_id_limit(); ++op) {
    improve(op, /*repair=*/graph_.op(op).origin == graph_.op(root).origin);
  }
}

}  // namespace litefit::rewrites
