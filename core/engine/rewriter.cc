#include "core/engine/rewriter.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "absl/algorithm/container.h"
#include "core/analysis/start_up.h"
#include "core/base/status.h"
#include "core/engine/fingerprint.h"
#include "core/engine/joins.h"
#include "core/eval/compare.h"
#include "core/ops/infer.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

// How many repairs may build on one another before anything has to be gained, and how many of
// those may leave an op that breaks the same rules as before. Without the second cap, an op that
// nothing mends is tried in every combination of forms.
constexpr size_t kMaxNesting = 5;
constexpr int kMaxStalls = 1;
// Any other rewrite may not build on itself. A chain of constant ops pays only at its end.
constexpr int kMaxChainedFolds = 32;
constexpr int kCandidatesPerOp = 600;

bool Pays(const Score& score, Role role) {
  // If that exposes a neighbour, the neighbour follows it to the CPU.
  if (role == Role::kLastResort && !score.adds_hazard) return true;
  if (score.EndangersATarget()) return false;
  return role == Role::kCleanUp ? score.BetterThan({}) : score.total() < Findings{};
}

// Another form of the same values would only keep a rule about fp16 from seeing them.
bool HidesAFault(const Change& change) {
  const Rewrite& first = *change.steps.front().rewrite;
  return change.score.total().about_half < 0 && !first.folds && first.role != Role::kLastResort &&
         absl::c_none_of(
             change.steps, [](const Step& step) { return step.rewrite->role == Role::kGuard; });
}

// Less is better. A last resort should leave the op on the GPU for the targets that run it rightly.
auto Rank(const Change& change) {
  const Findings total = change.score.total();
  const bool last_resort = change.steps.front().rewrite->role == Role::kLastResort;
  const auto displaced = absl::c_count_if(change.score.by_target, [&](const Findings& findings) {
    return last_resort && findings.refused + findings.refused_reshapes > 0;
  });
  const auto lossy = absl::c_count_if(change.steps, [](const Step& step) {
    return step.rewrite->label.fidelity == Fidelity::kLossy;
  });
  // Of forms that cost about the same, one that every back end has wins.
  ops::Cost cost = change.score.cost;
  cost.ops += change.score.unportable_ops;
  return std::tuple(total.wrong, total.fatal, displaced, total, lossy, cost.Weight(),
                    change.steps.size());
}

// A target that would gain from a candidate which does not pay over all.
const targets::Target* Beneficiary(const Score& score, const Request& request) {
  for (size_t target = 0; target < score.by_target.size(); ++target) {
    const Findings& findings = score.by_target[target];
    if (findings < Findings{.refused_reshapes = std::numeric_limits<int>::min()}) {
      return request.targets[target];
    }
  }
  return nullptr;
}

// Compares each replacement with what it replaces, and gives the weakest check that any had.
absl::StatusOr<v1::Check> CheckValues(const Builder& builder, TensorId first_new,
                                      const Rewrite& rewrite) {
  const Fidelity fidelity = rewrite.label.fidelity;
  if (fidelity == Fidelity::kLossy) return v1::CHECK_SHAPES;
  // Each comparison goes through all the results of their op, so of very many only some are taken.
  const absl::Span<const Builder::Replacement> all = builder.replacements();
  const size_t step = (all.size() + ir::kMaxFanOut - 1) / ir::kMaxFanOut;
  eval::Coverage least = step > 1 ? eval::Coverage::kSample : eval::Coverage::kEveryElement;
  for (size_t index = 0; index < all.size(); index += step) {
    const auto& [old_value, new_value] = all[index];
    ASSIGN_OR_RETURN(const eval::Coverage coverage,
                     eval::Compare(old_value, new_value, first_new, fidelity == Fidelity::kExact,
                                   rewrite.holds_for));
    least = std::min(least, coverage);
  }
  if (least == eval::Coverage::kNothing) return v1::CHECK_SHAPES;
  return least == eval::Coverage::kSample ? v1::CHECK_SAMPLE : v1::CHECK_EVERY_ELEMENT;
}

}  // namespace

bool Rewriter::Permissions::Allow(const Rewrite& rewrite) const {
  return (costly || rewrite.role != Role::kCostlyRepair) &&
         (rounding || rewrite.label.fidelity != Fidelity::kRounding);
}

Rewriter::Permissions Rewriter::Granted() const {
  const v1::Options& options = request_.options;
  return {.costly = options.require_full_gpu(), .rounding = !options.exact_only()};
}

void Rewriter::Restore(const Checkpoint& start) {
  if (graph_.mark() != start.mark) graph_.Undo(start.mark);
  job_.budget.Release(job_.budget.used() - start.used_bytes);
}

void Rewriter::Begin(Permissions permissions) {
  permissions_ = permissions;
  discredited_.clear();
  remarks_ = {};
}

absl::StatusOr<std::optional<Change>> Rewriter::Improve(OpId op, bool last_resort) {
  Begin(Granted());
  permissions_.last_resort = last_resort;
  while (true) {
    RETURN_IF_ERROR(job_.monitor.Poll());
    std::optional<Trial> best = Choose(op);
    RETURN_IF_ERROR(job_.budget.monitor_status());
    if (!best) return std::nullopt;
    best->patch = {};
    job_.budget.Release(best->reserved_bytes);
    if (Replay(best->change.steps)) return std::move(best->change);
  }
}

// A costly form must do more than the best cheap one for a target whose partitions it joins.
std::optional<Rewriter::Trial> Rewriter::Choose(OpId op) {
  const auto search = [&](bool costly) {
    permissions_.costly = costly;
    return Search(op);
  };
  remarks_.withheld_costly = false;
  std::optional<Trial> chosen = search(Granted().costly);
  std::vector<size_t> divided;
  const Request& request = request_;
  for (size_t target = 0; remarks_.withheld_costly && target < request.targets.size(); ++target) {
    if (SeparatesPartitions(graph_, op, *request.targets[target], request.settings)) {
      divided.push_back(target);
    }
  }
  std::optional<Trial> other = divided.empty() ? std::nullopt : search(true);
  const auto gains = [&](size_t target) {
    const Findings cheap = chosen ? chosen->change.score.by_target[target] : Findings();
    return other->change.score.by_target[target] < cheap;
  };
  if (other && absl::c_any_of(divided, gains)) std::swap(chosen, other);
  if (other) job_.budget.Release(other->reserved_bytes);
  return chosen;
}

size_t Rewriter::KeyOf(OpId op, const targets::BrokenRules& rules) const {
  return With(Fingerprint({graph_, op}), rules, permissions_.costly, permissions_.rounding);
}

std::optional<Rewriter::Trial> Rewriter::SearchAmong(Catalogue rewrites, OpId op) {
  const Catalogue all = std::exchange(catalogue_, rewrites);
  fuel_ = kCandidatesPerOp;
  dead_ends_.clear();
  std::optional<Trial> best = rewrites.empty() ? std::nullopt : Best(op, /*repair=*/true);
  catalogue_ = all;
  return best;
}

std::vector<const Rewrite*> Rewriter::UsedBy(const Change& change) const {
  std::vector<const Rewrite*> used;
  absl::c_copy_if(catalogue_, std::back_inserter(used), [&](const Rewrite* rewrite) {
    return std::ranges::count(change.steps, rewrite, &Step::rewrite) > 0;
  });
  return used;
}

// A precedent is followed only if it gains this op as much as it did the others. A fingerprint
// shows neither where the partitions lie nor which checks fail.
std::optional<Rewriter::Trial> Rewriter::Search(OpId op) {
  if (!request_.stranded.empty() || !discredited_.empty()) return SearchAmong(catalogue_, op);
  const size_t key = KeyOf(op, request_.Inspect(graph_, op));
  Remarks earlier = std::exchange(remarks_, {});
  if (const Precedent* precedent = job_.precedents.Find(key)) {
    std::optional<Trial> trial = SearchAmong(precedent->used, op);
    if ((trial ? trial->change.score : Score()).by_target == precedent->score.by_target) {
      remarks_ = std::move(earlier);
      remarks_.Add(precedent->remarks);
      return trial;
    }
    if (trial) job_.budget.Release(trial->reserved_bytes);
    remarks_ = {};
  }
  std::optional<Trial> best = SearchAmong(catalogue_, op);
  job_.precedents.Record(key, best ? Precedent{UsedBy(best->change), best->change.score, remarks_}
                                   : Precedent{.remarks = remarks_});
  remarks_.Add(earlier);
  return best;
}

// Checking costs more than building, so only the winner is checked. Ids follow from the order of
// edits alone, so each step finds its op again.
bool Rewriter::Replay(std::vector<Step>& steps) {
  const Checkpoint start = Now();
  for (Step& step : steps) {
    const absl::StatusOr<v1::Check> check = Build(step.op, *step.rewrite, /*check=*/true);
    if (check.ok()) {
      step.check = *check;
      continue;
    }
    Restore(start);
    discredited_.push_back(step.rewrite);
    remarks_.Object(step.rewrite, check.status());
    return false;
  }
  return true;
}

absl::Status Rewriter::Force(OpId op, const Rewrite& rewrite) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  if (request_.Disables(rewrite.label.name)) return Decline("--disable leaves it out");
  if (!rewrite.matches(graph_.op(op).code) || !ops::IsUnderstood(Node(graph_, op))) {
    return Decline("the op's operands or shapes are not understood");
  }
  const Checkpoint start = Now();
  const absl::StatusOr<v1::Check> check = Build(op, rewrite, /*check=*/true);
  if (!check.ok()) {
    Restore(start);
    return check.status();
  }
  ScoredPatch scored = UndoAndScore(graph_, start.mark, request_);
  graph_.Redo(std::move(scored.patch));
  job_.journal.Applied(rewrite.label, SiteOf(graph_, op), scored.score.cost, *check);
  return absl::OkStatus();
}

// Whether one of the rewrites needs a permission that was not given.
bool Rewriter::JournalWithheld(OpId op, Catalogue used, const Cost& cost) {
  const Permissions granted = Granted();
  const auto withheld =
      absl::c_find_if(used, [&](const Rewrite* one) { return !granted.Allow(*one); });
  if (withheld == used.end()) return false;
  const bool costly = (*withheld)->role == Role::kCostlyRepair && !granted.costly;
  job_.journal.Skipped((*withheld)->label,
                       costly ? Decline("it works through a whole table on each inference; "
                                        "--require-full-gpu allows that",
                                        kNeedsCostlyForms)
                              : Decline("it changes rounding, which --exact-only forbids"),
                       SiteOf(graph_, op), cost);
  return true;
}

absl::StatusOr<std::vector<const Rewrite*>> Rewriter::Explain(OpId op) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  Begin({.costly = true, .rounding = true});
  if (const Precedent* like = job_.precedents.Find(KeyOf(op, request_.Inspect(graph_, op)));
      like != nullptr && JournalWithheld(op, like->used, like->score.cost)) {
    remarks_ = like->remarks;
  } else if (std::optional<Trial> best = Search(op)) {
    job_.budget.Release(best->reserved_bytes);
    if (!JournalWithheld(op, UsedBy(best->change), best->change.score.cost)) {
      // The loop passed over a candidate that pays, so it was undone or it failed its check.
      const Checkpoint start = Now();
      Replay(best->change.steps);
      Restore(start);
    }
  }
  for (const auto& [rewrite, decline] : remarks_.objections) {
    job_.journal.Skipped(rewrite->label, decline, SiteOf(graph_, op));
  }
  RETURN_IF_ERROR(job_.budget.monitor_status());
  return std::move(remarks_.tried);
}

int Rewriter::Stalls(const targets::BrokenRules& rules) const {
  int stalls = 0;
  for (size_t depth = 0; depth < nesting_.size(); ++depth) {
    const auto& next = depth + 1 < nesting_.size() ? nesting_[depth + 1].rules : rules;
    const auto persists = [&](const targets::Rule* rule) {
      return absl::c_linear_search(next, rule);
    };
    stalls += !nesting_[depth].rules.empty() && absl::c_all_of(nesting_[depth].rules, persists);
  }
  return stalls;
}

std::optional<Rewriter::Trial> Rewriter::Best(OpId op, bool repair) {
  const targets::BrokenRules rules = repair && nesting_.size() < kMaxNesting
                                         ? request_.Inspect(graph_, op)
                                         : targets::BrokenRules();
  const int stalls = Stalls(rules);
  if (rules.empty() || stalls > kMaxStalls) return TryEach(op, {});
  if (nesting_.empty()) return TryEach(op, rules);

  size_t key = With(KeyOf(op, rules), stalls);
  for (const Frame& frame : nesting_) {
    if (frame.rewrite->matches(graph_.op(op).code)) key = With(key, frame.rewrite->label.name);
  }
  if (const auto known = dead_ends_.find(key);
      known != dead_ends_.end() && known->second <= nesting_.size()) {
    return TryEach(op, {});
  }
  std::optional<Trial> best = TryEach(op, rules);
  if (!best && fuel_ > 0) dead_ends_[key] = nesting_.size();
  return best;
}

bool Rewriter::WithinLastResort() const {
  return absl::c_any_of(
      nesting_, [](const Frame& outer) { return outer.rewrite->role == Role::kLastResort; });
}

// A last resort comes after all else has been tried. Within another repair, it only keeps the
// arithmetic of a size on the CPU.
bool Rewriter::IsItsTurn(const Frame& frame, OpId op) const {
  const auto answers = frame.rewrite->answers;
  if (answers != nullptr && absl::c_none_of(frame.rules, answers)) return false;
  const bool last_resort = frame.rewrite->role == Role::kLastResort;
  const bool mends_values = frame.rewrite->role == Role::kGuard || last_resort ||
                            frame.rewrite->role == Role::kCleanUp || frame.rewrite->folds;
  if (!mends_values && absl::c_all_of(frame.rules, targets::IsAboutHalf)) return false;
  if (nesting_.empty()) return last_resort == permissions_.last_resort;
  return !last_resort || WithinLastResort() || analysis::ComputesASize({graph_, op});
}

// With no `rules`, only clean-ups are tried.
std::optional<Rewriter::Trial> Rewriter::TryEach(OpId op, targets::BrokenRules rules) {
  const OpCode code = graph_.op(op).code;
  const bool repair = !rules.empty();
  Frame frame{.rules = std::move(rules)};
  std::optional<bool> understood;
  std::optional<bool> feeds_a_size;
  Baseline baseline;
  std::optional<Trial> best;
  for (const Rewrite* rewrite : catalogue_) {
    if ((!repair && rewrite->role != Role::kCleanUp) || !rewrite->matches(code)) continue;
    frame.rewrite = rewrite;
    if (!IsItsTurn(frame, op) || request_.Disables(rewrite->label.name)) continue;
    remarks_.withheld_costly |= rewrite->role == Role::kCostlyRepair && !permissions_.costly;
    if (!permissions_.Allow(*rewrite) || absl::c_linear_search(discredited_, rewrite) ||
        std::ranges::count(nesting_, rewrite, &Frame::rewrite) >=
            (rewrite->folds ? kMaxChainedFolds : 1)) {
      continue;
    }
    if (!understood) understood = ops::IsUnderstood(Node(graph_, op));
    if (!*understood || fuel_ <= 0) break;
    // On the GPU, or in other ops, it would no longer be worked out at start-up.
    if (!rewrite->folds && !rewrite->suits_sizes && rewrite->role != Role::kLastResort) {
      if (!feeds_a_size) feeds_a_size = analysis::FeedsASize({graph_, op});
      if (*feeds_a_size) continue;
    }
    std::optional<Trial> trial = Try(op, frame, baseline);
    if (!trial) continue;
    if (nesting_.empty()) remarks_.tried.push_back(rewrite);
    const Score& score = trial->change.score;
    // What follows a last resort must not bring the hazard back.
    const bool undoes = score.adds_hazard && WithinLastResort();
    const bool hides = HidesAFault(trial->change);
    if (!undoes && !hides && Pays(score, rewrite->role)) {
      if (!best || Rank(trial->change) < Rank(best->change)) std::swap(trial, best);
    } else if (const auto* target =
                   nesting_.empty() && !hides ? Beneficiary(score, request_) : nullptr) {
      remarks_.Object(rewrite, Decline(absl::StrCat("it would suit ", target->name(),
                                                    " at another target's cost; --target ",
                                                    target->name(), " allows that"),
                                       kNeedsFewerTargets));
    }
    if (trial) job_.budget.Release(trial->reserved_bytes);
    // Any other form of the op would end in the same fold.
    if (best && best->change.steps.front().rewrite->folds && !best->change.score.adds_hazard) break;
  }
  return best;
}

std::optional<Rewriter::Trial> Rewriter::Try(OpId op, const Frame& frame, Baseline& baseline) {
  const Checkpoint start = Now();
  if (const absl::Status built = Build(op, *frame.rewrite, /*check=*/false).status(); !built.ok()) {
    Restore(start);
    if (absl::IsOutOfRange(built) || absl::IsInternal(built)) remarks_.Object(frame.rewrite, built);
    return std::nullopt;
  }
  fuel_ = job_.monitor.Poll().ok() ? fuel_ - 1 : 0;
  std::vector<Step> steps = {{.rewrite = frame.rewrite, .op = op}};
  nesting_.push_back(frame);
  FollowUp(start.mark, op, steps);
  nesting_.pop_back();

  ScoredPatch scored = UndoAndScore(graph_, start.mark, request_, op, baseline);
  steps.front().cost = scored.score.cost;
  for (const Step& later : absl::MakeSpan(steps).subspan(1)) steps.front().cost -= later.cost;
  return Trial{.change = {std::move(steps), std::move(scored.score)},
               .patch = std::move(scored.patch),
               .reserved_bytes = job_.budget.used() - start.used_bytes};
}

absl::StatusOr<v1::Check> Rewriter::Build(OpId op, const Rewrite& rewrite, bool check) {
  const Node node(graph_, op);
  const TensorId first_new = graph_.tensor_count();
  Builder builder(graph_, op, job_.budget);
  const Candidate candidate = rewrite.apply(node, builder, request_);
  RETURN_IF_ERROR(builder.status());
  RETURN_IF_ERROR(candidate.status());
  for (size_t slot = 0; slot < candidate->values.size(); ++slot) {
    builder.Replace(node.output(slot), candidate->values[slot]);
  }
  RETURN_IF_ERROR(builder.status());
  if (builder.replacements().empty()) return Decline("it changes nothing");
  absl::StatusOr<v1::Check> checked = v1::CHECK_SHAPES;
  if (check && !rewrite.folds) checked = CheckValues(builder, first_new, rewrite);
  if (checked.ok()) RETURN_IF_ERROR(builder.Commit());
  return checked;
}

// Clean-ups come first, so that no repair is spent on a reshape that is about to merge. Ops that
// stem from elsewhere get their turn in the loop, unless this edit has made an operand constant.
void Rewriter::FollowUp(const Graph::Mark& mark, OpId root, std::vector<Step>& steps) {
  const auto improve = [&](OpId op, bool repair) {
    if (!graph_.is_live(op) || IsWideBystander(graph_, op, root)) return;
    std::optional<Trial> best = Best(op, repair);
    if (!best) return;
    graph_.Redo(std::move(best->patch));
    absl::c_copy(best->change.steps, std::back_inserter(steps));
  };
  for (const OpId op : NeighboursOfEdits(graph_, mark)) improve(op, /*repair=*/false);
  for (OpId op = mark.ops; op < graph_.op_id_limit(); ++op) {
    const bool gained_constant = absl::c_any_of(graph_.op(op).inputs, [&](TensorId input) {
      return input >= mark.tensors && graph_.tensor(input).constant;
    });
    improve(op, /*repair=*/gained_constant || graph_.op(op).lineage == graph_.op(root).lineage);
  }
}

}  // namespace litefit::engine
