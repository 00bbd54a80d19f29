#include "core/engine/rewriter.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"
#include "core/analysis/start_up.h"
#include "core/base/status.h"
#include "core/engine/apply.h"
#include "core/engine/fingerprint.h"
#include "core/ops/infer.h"
#include "core/targets/phone.h"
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

bool Pays(const Score& score, Role role, bool must_shorten) {
  // If that exposes a neighbour, the neighbour follows it to the CPU.
  if (role == Role::kLastResort && !score.adds_hazard) return true;
  if (score.EndangersATarget()) return false;
  if (must_shorten) {
    const Findings total = score.total();
    return total.refused <= 0 && total.refused_reshapes <= 0 && score.Price() < 0;
  }
  return score.total() < Findings{} ||
         (role == Role::kCleanUp && score.total() == Findings{} && score.Price() < 0);
}

bool MendsAHazard(const Findings& change) { return change.wrong < 0 || change.fatal < 0; }

// Another form of the same values would only keep a rule about fp16 from seeing them.
bool HidesAFault(const Change& change) {
  const Rewrite& first = *change.steps.front().rewrite;
  return change.score.total().about_half < 0 && !first.folds && first.role() != Role::kLastResort &&
         absl::c_none_of(
             change.steps, [](const Step& step) { return step.rewrite->role() == Role::kGuard; });
}

// What candidates are ranked by, in order. Less is better.
constexpr absl::string_view kCriteria[] = {"miscomputed ops",
                                           "fatal ops",
                                           "growth of the file",
                                           "targets that lose the op",
                                           "refused ops",
                                           "refused reshapes",
                                           "unguarded formulas",
                                           "warnings",
                                           "findings about fp16",
                                           "lossy steps",
                                           "cost",
                                           "steps"};

using Ranking = std::array<double, std::size(kCriteria)>;

Ranking Rank(const Change& change, const Job& job) {
  Findings total = change.score.total();
  // Loose bounds warn of each op, which would favour the guard with the fewest, whatever it costs.
  if (total.formulas < 0) total.warnings = total.about_half = 0;
  // A last resort should leave the op on the GPU for the targets that run it rightly.
  const bool last_resort = change.steps.front().rewrite->role() == Role::kLastResort;
  const auto displaced = absl::c_count_if(change.score.by_target, [&](const Findings& findings) {
    return last_resort && findings.refused + findings.refused_reshapes > 0;
  });
  const auto lossy = absl::c_count_if(change.steps, [](const Step& step) {
    return step.rewrite->label.fidelity == Fidelity::kLossy;
  });
  // Of forms that cost about the same, one that every back end has wins.
  const double price = change.score.Price() + change.score.unportable_ops * targets::kKernelSeconds;
  // Of two mends, one that stores much more loses, whatever else it moves to the GPU.
  const bool outgrows =
      MendsAHazard(total) && change.score.cost.constant_bytes > Allowance::Growth(job.input_bytes);
  const auto all = [](auto... numbers) { return std::array{static_cast<double>(numbers)...}; };
  return all(total.wrong, total.fatal, outgrows, displaced, total.refused, total.refused_reshapes,
             total.formulas, total.warnings, total.about_half, lossy, price, change.steps.size());
}

std::string Compared(const Change& change, const Change& best, const Job& job) {
  const auto own = Rank(change, job);
  const auto other = Rank(best, job);
  const size_t first = std::ranges::mismatch(own, other).in1 - own.begin();
  if (first == own.size()) return "no better than the earlier one";
  return absl::StrCat(own < other ? "wins on " : "loses on ", kCriteria[first]);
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

}  // namespace

bool Rewriter::Permissions::Allow(const Rewrite& rewrite) const {
  return rounding || rewrite.label.fidelity != Fidelity::kRounding;
}

Rewriter::Permissions Rewriter::Granted() const {
  const v1::Options& options = request_.options;
  return {.costly = options.require_full_gpu(), .rounding = !options.exact_only()};
}

void Rewriter::Begin(Permissions permissions) {
  permissions_ = permissions;
  discredited_.clear();
  remarks_ = {};
}

absl::StatusOr<std::optional<Change>> Rewriter::Improve(OpId op, Turn turn, bool costly) {
  Begin(Granted());
  permissions_.turn = turn;
  permissions_.costly |= costly;
  while (true) {
    RETURN_IF_ERROR(job_.monitor.Poll());
    std::optional<Trial> best = Search(op);
    RETURN_IF_ERROR(job_.budget.monitor_status());
    if (!best) return std::nullopt;
    best->draft = {};
    if (Replay(best->change.steps, /*keep=*/true)) return std::move(best->change);
  }
}

size_t Rewriter::KeyOf(OpId op, const targets::BrokenRules& rules) const {
  return With(Fingerprint({graph_, op}), rules, permissions_.costly, permissions_.rounding,
              Shortens());
}

std::optional<Rewriter::Trial> Rewriter::SearchAmong(Catalogue rewrites, OpId op) {
  const Catalogue all = std::exchange(catalogue_, rewrites);
  fuel_ = kCandidatesPerOp;
  dead_ends_.clear();
  std::optional<Trial> best = rewrites.empty() ? std::nullopt : Best(op, /*repair=*/true);
  catalogue_ = all;
  return best;
}

SearchResult Rewriter::ResultOf(const Change& change) const {
  SearchResult result = {.dearest = std::ranges::max(change.steps, {}, &Step::price).rewrite,
                         .score = change.score,
                         .remarks = remarks_};
  absl::c_copy_if(catalogue_, std::back_inserter(result.used), [&](const Rewrite* rewrite) {
    return std::ranges::count(change.steps, rewrite, &Step::rewrite) > 0;
  });
  return result;
}

// A memoised result is followed only if it gains this op as much as it did the others. A
// fingerprint shows neither where the partitions lie nor which checks fail.
std::optional<Rewriter::Trial> Rewriter::Search(OpId op) {
  if (!request_.stranded.empty() || !discredited_.empty()) return SearchAmong(catalogue_, op);
  const size_t key = KeyOf(op, request_.Inspect(graph_, op));
  Remarks earlier = std::exchange(remarks_, {});
  if (const SearchResult* known = job_.memo.Find(key)) {
    std::optional<Trial> trial = SearchAmong(known->used, op);
    if ((trial ? trial->change.score : Score()).by_target == known->score.by_target) {
      remarks_ = std::move(earlier);
      remarks_.Add(known->remarks);
      return trial;
    }
    remarks_ = {};
  }
  std::optional<Trial> best = SearchAmong(catalogue_, op);
  job_.memo.Record(key, best ? ResultOf(best->change) : SearchResult{.remarks = remarks_});
  remarks_.Add(earlier);
  return best;
}

// Checking costs more than building, so only the winner is checked. Ids follow from the order of
// edits alone, so each step finds its op again.
bool Rewriter::Replay(std::vector<Step>& steps, bool keep) {
  Transaction edit(graph_, job_);
  for (Step& step : steps) {
    const absl::StatusOr<v1::Check> check =
        Build(graph_, step.op, *step.rewrite, step.rewrite->apply, request_, /*check=*/true, job_);
    if (!check.ok()) {
      discredited_.push_back(step.rewrite);
      remarks_.Object(step.rewrite, check.status());
      job_.trace.Say("    ", step.rewrite->label.name, ": ", check.status().message());
      return false;
    }
    step.check = *check;
  }
  if (keep) edit.Commit();
  return true;
}

// Whether the candidate needs a permission that was not given.
bool Rewriter::JournalWithheld(OpId op, const SearchResult& best) {
  const Permissions granted = Granted();
  const auto rounds =
      absl::c_find_if(best.used, [&](const Rewrite* one) { return !granted.Allow(*one); });
  const absl::Status cost = granted.costly ? absl::OkStatus() : job_.allowance.Check(best.score);
  if (rounds != best.used.end()) {
    job_.journal.Skipped((*rounds)->label,
                         Decline("it changes rounding, which --exact-only forbids"),
                         SiteOf(graph_, op), best.score.cost);
  } else if (!cost.ok()) {
    job_.journal.Skipped(best.dearest->label, cost, SiteOf(graph_, op), best.score.cost);
    remarks_.forgone.assign(best.score.by_target.begin(), best.score.by_target.end());
  }
  return rounds != best.used.end() || !cost.ok();
}

absl::StatusOr<Remarks> Rewriter::Explain(OpId op) {
  RETURN_IF_ERROR(job_.monitor.Poll());
  Begin({.costly = true, .rounding = true});
  if (const SearchResult* like = job_.memo.Find(KeyOf(op, request_.Inspect(graph_, op)));
      like != nullptr && JournalWithheld(op, *like)) {
    remarks_.Add(like->remarks);
  } else if (std::optional<Trial> best = Search(op)) {
    best->draft = {};
    // The loop passed over a candidate that pays, so it was undone or it failed its check.
    if (!JournalWithheld(op, ResultOf(best->change))) Replay(best->change.steps, /*keep=*/false);
  }
  for (const auto& [rewrite, decline] : remarks_.objections) {
    job_.journal.Skipped(rewrite->label, decline, SiteOf(graph_, op));
  }
  RETURN_IF_ERROR(job_.budget.monitor_status());
  return std::move(remarks_);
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
  if (nesting_.empty()) {
    const auto id = [](std::string* out, const targets::Rule* rule) {
      absl::StrAppend(out, rule->id);
    };
    if (job_.trace)
      job_.trace.Say("  ", DisplayName(graph_.op(op)), ", from op ", graph_.op(op).origin, ": ",
                     absl::StrJoin(rules, ", ", id));
    return TryEach(op, rules);
  }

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
      nesting_, [](const Frame& outer) { return outer.rewrite->role() == Role::kLastResort; });
}

// Right answers come first, so a guard or a last resort may cost what it must, and so may the mends
// that it needs.
bool Rewriter::IsCostly(const Change& change) const {
  const Rewrite& root =
      nesting_.empty() ? *change.steps.front().rewrite : *nesting_.front().rewrite;
  const bool is_needed = (root.role() == Role::kGuard || root.role() == Role::kLastResort) &&
                         (nesting_.empty() || MendsAHazard(change.score.total()));
  return !permissions_.costly && !is_needed && !job_.allowance.Check(change.score).ok();
}

// A last resort comes after all else has been tried. Within another repair, it only keeps the
// arithmetic of a size on the CPU.
bool Rewriter::IsItsTurn(const Frame& frame, OpId op) const {
  if (Shortens()) return frame.rewrite->shortens;
  const Purpose& purpose = frame.rewrite->purpose;
  if (purpose.role != Role::kCleanUp &&
      absl::c_none_of(frame.rules,
                      [&](const targets::Rule* rule) { return purpose.Answers(rule); }))
    return false;
  const bool last_resort = frame.rewrite->role() == Role::kLastResort;
  const bool mends_values = frame.rewrite->role() == Role::kGuard || last_resort ||
                            frame.rewrite->role() == Role::kCleanUp || frame.rewrite->folds;
  if (!mends_values && absl::c_all_of(frame.rules, targets::IsAboutHalf)) return false;
  if (nesting_.empty()) return last_resort == (permissions_.turn == Turn::kLastResort);
  return !last_resort || WithinLastResort() || analysis::ComputesASize({graph_, op});
}

// With no `rules`, only clean-ups are tried.
std::optional<Rewriter::Trial> Rewriter::TryEach(OpId op, targets::BrokenRules rules) {
  const OpCode code = graph_.op(op).code;
  const bool repair = !rules.empty() || Shortens();
  Frame frame{.rules = std::move(rules)};
  std::optional<bool> understood;
  std::optional<bool> feeds_a_size;
  Baseline baseline;
  std::optional<Trial> best;
  std::optional<Ranking> costly_rank;
  for (const Rewrite* rewrite :
       catalogue_.subspan(0, repair ? catalogue_.size() : clean_ups_end_)) {
    if ((!repair && rewrite->role() != Role::kCleanUp) || !rewrite->matches(code)) continue;
    frame.rewrite = rewrite;
    if (!IsItsTurn(frame, op) || request_.Disables(rewrite->label.name)) continue;
    if (!permissions_.Allow(*rewrite) || absl::c_linear_search(discredited_, rewrite) ||
        std::ranges::count(nesting_, rewrite, &Frame::rewrite) >=
            (rewrite->folds ? kMaxChainedFolds : 1)) {
      continue;
    }
    if (!understood) understood = ops::IsUnderstood(Node(graph_, op));
    if (!*understood || fuel_ <= 0) break;
    // On the GPU, or in other ops, it would no longer be worked out at start-up.
    if (!rewrite->folds && !rewrite->suits_sizes && rewrite->role() != Role::kLastResort) {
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
    const bool pays = !undoes && !hides && Pays(score, rewrite->role(), Shortens());
    const bool is_costly = pays && IsCostly(trial->change);
    if (job_.trace && nesting_.empty())
      Conclude(*trial, !pays       ? "does not pay"
                       : is_costly ? "costs too much"
                       : best      ? Compared(trial->change, best->change, job_)
                                   : "pays");
    if (is_costly) {
      const Ranking rank = Rank(trial->change, job_);
      if (!costly_rank || rank < *costly_rank) costly_rank = rank;
    } else if (pays) {
      if (!best || Rank(trial->change, job_) < Rank(best->change, job_)) std::swap(trial, best);
    } else if (const auto* target =
                   nesting_.empty() && !hides ? Beneficiary(score, request_) : nullptr) {
      remarks_.Object(rewrite, Decline(absl::StrCat("it would suit ", target->name(),
                                                    " at another target's cost; --target ",
                                                    target->name(), " allows that"),
                                       kNeedsFewerTargets));
    }

    // Any other form of the op would end in the same fold.
    if (best && best->change.steps.front().rewrite->folds && !best->change.score.adds_hazard) break;
  }
  remarks_.withheld_costly |= costly_rank && (!best || *costly_rank < Rank(best->change, job_));
  return best;
}

// Says in the trace what became of a candidate for the op that is being improved.
void Rewriter::Conclude(const Trial& trial, absl::string_view verdict) {
  const auto name = [](std::string* out, const Step& step) {
    absl::StrAppend(out, step.rewrite->label.name);
  };
  job_.trace.Say("    ", absl::StrJoin(trial.change.steps, " + ", name), ": ",
                 job_.trace.Describe(trial.change.score), "; ", verdict);
}

std::optional<Rewriter::Trial> Rewriter::Try(OpId op, const Frame& frame, Baseline& baseline) {
  const Rewrite& rewrite = *frame.rewrite;
  Transaction edit(graph_, job_);
  if (const absl::Status built =
          Build(graph_, op, rewrite, rewrite.apply, request_, /*check=*/false, job_).status();
      !built.ok()) {
    if (absl::IsOutOfRange(built) || absl::IsInternal(built)) remarks_.Object(&rewrite, built);
    return std::nullopt;
  }
  fuel_ = job_.monitor.Poll().ok() ? fuel_ - 1 : 0;
  std::vector<Step> steps = {{.rewrite = &rewrite, .op = op}};
  nesting_.push_back(frame);
  FollowUp(edit.start(), op, steps);
  nesting_.pop_back();

  ScoredDraft scored = UndoAndScore(edit, request_, op, baseline);
  steps.front().cost = scored.score.cost;
  steps.front().price = scored.score.Price();
  for (const Step& later : absl::MakeSpan(steps).subspan(1)) {
    steps.front().cost -= later.cost;
    steps.front().price -= later.price;
  }
  return Trial{{std::move(steps), std::move(scored.score)}, std::move(scored.draft)};
}

// Clean-ups come first, so that no repair is spent on a reshape that is about to merge. Ops that
// stem from elsewhere get their turn in the loop, unless this edit has made an operand constant.
void Rewriter::FollowUp(const Graph::Mark& mark, OpId root, std::vector<Step>& steps) {
  const auto improve = [&](OpId op, bool repair) {
    if (!graph_.is_live(op) || IsWideNeighbour(graph_, op, root)) return;
    std::optional<Trial> best = Best(op, repair);
    if (!best) return;
    std::move(best->draft).Redo();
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
