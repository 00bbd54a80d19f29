#include "core/engine/round.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "core/base/status.h"
#include "core/engine/loop.h"
#include "core/ir/text.h"
#include "core/ir/verifier.h"
#include "core/ops/refine.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

// Each but the last gains something, so this only bounds a model that is made to be slow.
constexpr int kMaxLoopsPerRound = 4;

using Passes = std::vector<const Pass*>;

// One run of the passes and the loop, on a copy of the model.
class Round {
 public:
  Round(const Plan& plan, const Fitted& start, const Passes& allowed, Job& job)
      : plan_(plan), start_(start), allowed_(allowed), job_(job) {}

  // Nothing if nothing changed.
  absl::StatusOr<std::optional<Fitted>> Run() {
    RETURN_IF_ERROR(job_.memory.Cover(start_.model));
    ir::Model model = start_.model;
    RETURN_IF_ERROR(RunPasses(plan_.before_loop, model));
    for (int loops = 1; loops <= kMaxLoopsPerRound; ++loops) {
      for (Graph& graph : model.graphs) graph.Renumber();
      const Assessments floor = changed() ? job_.request.Survey(model) : start_.assessments;
      const int64_t changes = job_.journal.changes();
      const bool asked = std::ranges::count(acted_, Trigger::kFlag, &Pass::trigger) > 0;
      RETURN_IF_ERROR(
          RunLoop(model, plan_.loop, floor, asked || Mends(start_.assessments, floor), job_));
      if (job_.journal.changes() > changes) {
        for (Graph& graph : model.graphs) graph.Renumber();
        RETURN_IF_ERROR(EndStage(model, "loop"));
      }
      const size_t before = acted_.size();
      RETURN_IF_ERROR(RunPasses(plan_.after_loop, model));
      if (acted_.size() == before) break;
    }
    return Finish(std::move(model));
  }

  // In place of Run: the allowed passes alone.
  absl::StatusOr<std::optional<Fitted>> RunOnlyPasses() {
    ir::Model model = start_.model;
    RETURN_IF_ERROR(RunPasses(allowed_, model));
    return Finish(std::move(model));
  }

  // The passes that changed the model, in order.
  const Passes& acted() const { return acted_; }

 private:
  bool changed() const { return job_.journal.changes() > first_change_; }

  std::optional<Fitted> Finish(ir::Model model) const {
    if (!changed()) return std::nullopt;
    ops::RestoreShapes(model);
    for (Graph& graph : model.graphs) graph.Renumber();
    ops::RefineShapes(model);
    // An output may only now be seen to have a fixed size.
    ops::StoreOutputSizes(model);
    Assessments assessments = job_.request.Survey(model);
    return Fitted{std::move(model), std::move(assessments)};
  }

  absl::Status EndStage(const ir::Model& model, absl::string_view stage) {
    RETURN_IF_ERROR(job_.memory.Cover(model));
    RETURN_IF_ERROR(Dump(model, stage, job_));
    const absl::Status verified = ir::Verify(model);
    return verified.ok()
               ? verified
               : Bug("the stage '", stage, "' left a malformed model: ", verified.message());
  }

  absl::Status RunPasses(absl::Span<const Pass* const> passes, ir::Model& model) {
    for (const Pass* pass : passes) {
      const auto is_disabled = [&](const Label* label) {
        return job_.request.Disables(label->name);
      };
      if (!absl::c_linear_search(allowed_, pass) || absl::c_all_of(pass->labels, is_disabled))
        continue;
      if (pass->trigger == Trigger::kAnyChange && !changed()) continue;
      RETURN_IF_ERROR(job_.monitor.Poll());
      const int64_t changes = job_.journal.changes();
      RETURN_IF_ERROR(pass->run(model, job_));
      RETURN_IF_ERROR(job_.budget.monitor_status());
      if (job_.journal.changes() == changes) continue;
      RETURN_IF_ERROR(EndStage(model, pass->labels.front()->name));
      job_.trace.Say(pass->labels.front()->name, " acted");
      acted_.push_back(pass);
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const Fitted& start_;
  const Passes& allowed_;
  Job& job_;
  const int64_t first_change_ = job_.journal.changes();
  Passes acted_;
};

// The loop is a suspect too, so that it is tried with no pass at all. It is never left out.
constexpr Suspect kLoop = {-1, 0};
constexpr int64_t kMaxAttempts = 32;

// The flags come first. `all` numbers the passes.
Attempt Describe(const Passes& acted, const Passes& all, Excuse otherwise) {
  Attempt attempt{.groups = {{{kLoop}, otherwise}, {{}, Excuse::kFlag}, {{}, otherwise}}};
  for (int index = 0; index < std::ssize(all); ++index) {
    const Trigger trigger = all[index]->trigger;
    if (trigger != Trigger::kAnyChange && absl::c_linear_search(acted, all[index]))
      attempt.groups[trigger == Trigger::kFlag ? 1 : 2].suspects.emplace_back(0, index);
  }
  const bool only_flags = !attempt.groups[1].suspects.empty() && attempt.groups[2].suspects.empty();
  attempt.excuse = only_flags ? Excuse::kFlag : otherwise;
  attempt.at_any_cost = !attempt.groups[1].suspects.empty();
  return attempt;
}

}  // namespace

absl::Status Dump(const ir::Model& model, absl::string_view stage, Job& job,
                  absl::string_view comments) {
  if (!job.request.options.dump_ir()) return absl::OkStatus();
  v1::IrDump dump;
  dump.set_stage(std::string(stage));
  dump.set_text(absl::StrCat(comments, ir::Print(model)));
  job.journal.Record([dump](v1::Report& report) { *report.add_ir_dumps() = dump; });
  // For the journal and the report.
  return job.monitor.Charge(2 * std::ssize(dump.text()));
}

RoundResult GuardedRound(const Plan& plan, const Fitted& start, bool saving, Job& job) {
  if (!saving) job.journal.BeginRound();
  Passes all = plan.before_loop;
  std::erase_if(all,
                [&](const Pass* pass) { return (pass->trigger == Trigger::kSaving) != saving; });
  absl::c_copy(plan.after_loop, std::back_inserter(all));
  const Excuse usual = saving ? Excuse::kNone : Excuse::kMend;
  std::optional<Fitted> latest;
  std::optional<Advance> best;
  const auto run = [&](const Suspects& left_out) -> absl::StatusOr<Attempt> {
    Passes allowed;
    for (int index = 0; index < std::ssize(all); ++index) {
      if (!left_out.contains({0, index})) allowed.push_back(all[index]);
    }
    job.folder.Recount();
    job.memo.Reset();
    Round round(plan, start, allowed, job);
    ASSIGN_OR_RETURN(latest, round.Run());
    Attempt attempt = Describe(round.acted(), all, usual);
    attempt.assessments = (latest ? *latest : start).assessments;
    return attempt;
  };
  const auto keep = [&](const Attempt& attempt) {
    const bool asked = !attempt.groups[1].suspects.empty();
    const Terms terms = {saving ? Terms::kSaving : (asked ? Terms::kAsked : Terms::kGain),
                         asked ? Excuse::kFlag : usual};
    best = latest && terms.IsMetBy(start, *latest)
               ? std::optional(Advance{*std::move(latest), terms})
               : std::nullopt;
  };
  Transaction edit(job);
  ASSIGN_OR_RETURN(const Bisection found,
                   RunGuarded({{}, kMaxAttempts, run, keep}, start.assessments, job));
  if (best) edit.Commit();
  // What the loop skipped is known from the round before.
  if (!best && saving) edit.Undo();
  for (const Suspect& suspect : found.left_out) {
    if (suspect == kLoop) continue;
    const Pass& pass = *all[suspect.second];
    const absl::string_view why = found.regression.message();
    if (!saving) job.journal.Skipped(*pass.labels.front(), found.regression);
    if (pass.trigger == Trigger::kGain) continue;
    job.journal.Warn(saving ? absl::StrCat("Some of --optimize was ", why, ".")
                            : absl::StrCat(pass.labels.front()->name, " was asked for, but ", why),
                     Journal::Entry::kSkip);
  }
  return best;
}

RoundResult RoundFor(const std::vector<const targets::Target*>& targets, const Plan& plan,
                     const ir::Model& start, bool saving, Job& job) {
  std::vector<const targets::Target*> chosen = std::exchange(job.request.targets, targets);
  RoundResult result = GuardedRound(plan, {start, job.request.Assess(start)}, saving, job);
  job.request.targets = std::move(chosen);
  job.memo.Reset();
  if (result.ok() && *result) (*result)->end.assessments = job.request.Assess((*result)->end.model);
  return result;
}

absl::StatusOr<std::optional<Fitted>> Shield(const Plan& plan, const Fitted& start, Job& job) {
  return Round(plan, start, plan.for_bystanders, job).RunOnlyPasses();
}

}  // namespace litefit::engine
