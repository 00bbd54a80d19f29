#include "core/engine/round.h"

#include <algorithm>
#include <functional>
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
  Round(const Plan& plan, const Fitted& start, const Passes& left_out, Job& job)
      : plan_(plan),
        start_(start),
        left_out_(left_out),
        job_(job),
        first_change_(job.journal.changes()) {}

  // Nothing if nothing changed.
  absl::StatusOr<std::optional<Fitted>> Run() {
    RETURN_IF_ERROR(job_.memory.Cover(start_.model));
    ir::Model model = start_.model;
    RETURN_IF_ERROR(RunPasses(plan_.before_loop, model));
    for (int loops = 1; loops <= kMaxLoopsPerRound; ++loops) {
      for (Graph& graph : model.graphs) graph.Renumber();
      const Assessments floor = changed() ? job_.request.Survey(model) : start_.assessments;
      const int64_t changes = job_.journal.changes();
      RETURN_IF_ERROR(RunLoopNeverWorse(model, plan_.loop, floor, job_));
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

  // In place of Run: these passes alone.
  absl::StatusOr<std::optional<Fitted>> RunOnly(absl::Span<const Pass* const> passes) {
    ir::Model model = start_.model;
    RETURN_IF_ERROR(RunPasses(passes, model));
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
      if (absl::c_linear_search(left_out_, pass) || absl::c_all_of(pass->labels, is_disabled))
        continue;
      if (pass->trigger == Trigger::kAnyChange && !changed()) continue;
      RETURN_IF_ERROR(job_.monitor.Poll());
      const int64_t changes = job_.journal.changes();
      RETURN_IF_ERROR(pass->run(model, job_));
      RETURN_IF_ERROR(job_.budget.monitor_status());
      if (job_.journal.changes() == changes) continue;
      RETURN_IF_ERROR(EndStage(model, pass->labels.front()->name));
      acted_.push_back(pass);
    }
    return absl::OkStatus();
  }

  const Plan& plan_;
  const Fitted& start_;
  const Passes& left_out_;
  Job& job_;
  const int64_t first_change_;
  Passes acted_;
};

const Pass* Last(const Passes& passes, Trigger trigger) {
  const auto found = std::find_if(passes.rbegin(), passes.rend(),
                                  [&](const Pass* pass) { return pass->trigger == trigger; });
  return found == passes.rend() ? nullptr : *found;
}

Passes PassesThatSave(const Plan& plan, bool saving) {
  Passes passes;
  absl::c_copy_if(plan.before_loop, std::back_inserter(passes),
                  [&](const Pass* pass) { return (pass->trigger == Trigger::kSaving) == saving; });
  return passes;
}

}  // namespace

double WeightOf(const ir::Model& model) {
  ops::Cost cost;
  for (const Graph& graph : model.graphs) cost += ops::CostOf(graph);
  return cost.Weight();
}

absl::Status Dump(const ir::Model& model, absl::string_view stage, Job& job) {
  if (!job.request.options.dump_ir()) return absl::OkStatus();
  v1::IrDump& dump = *job.journal.report().add_ir_dumps();
  dump.set_stage(std::string(stage));
  dump.set_text(ir::Print(model));
  // A round keeps a copy of the journal.
  return job.monitor.Charge(2 * std::ssize(dump.text()));
}

RoundResult SavingRound(const Plan& plan, const Fitted& start, Job& job) {
  const Journal so_far = job.journal;
  const int64_t used = job.budget.used();
  job.folder.Reset();
  job.precedents.Reset();
  const Passes left_out = PassesThatSave(plan, false);
  Round round(plan, start, left_out, job);
  ASSIGN_OR_RETURN(std::optional<Fitted> end, round.Run());
  const std::optional<Harm> harm =
      end ? FindHarm(start.assessments, end->assessments, Excuse::kNone) : std::nullopt;
  const Terms terms = {Terms::kSaving};
  if (end && !harm && terms.IsMetBy(start, *end)) return Advance{*std::move(end), terms};
  job.budget.Release(job.budget.used() - used);
  job.journal = so_far;
  if (harm) {
    job.journal.Warn(
        absl::StrCat("Some of --optimize was ", Undone(*harm, job.request).message(), "."));
  }
  return std::nullopt;
}

RoundResult GuardedRound(const Plan& plan, const Fitted& start,
                         std::vector<std::string>& undone_flags, Job& job) {
  job.journal.ForgetSkipped();
  undone_flags.clear();
  Passes left_out = PassesThatSave(plan, true);
  while (true) {
    const Journal so_far = job.journal;
    const int64_t used = job.budget.used();
    job.folder.Reset();
    job.precedents.Reset();
    Round round(plan, start, left_out, job);
    ASSIGN_OR_RETURN(std::optional<Fitted> end, round.Run());
    if (!end) return std::nullopt;
    const Pass* asked = Last(round.acted(), Trigger::kFlag);
    const Pass* unasked = Last(round.acted(), Trigger::kGain);
    const Excuse excuse = asked != nullptr && unasked == nullptr ? Excuse::kFlag : Excuse::kMend;
    const std::optional<Harm> harm = FindHarm(start.assessments, end->assessments, excuse);
    const Terms terms = {asked != nullptr ? Terms::kAsked : Terms::kGain, excuse};
    if (!harm && terms.IsMetBy(start, *end)) return Advance{*std::move(end), terms};

    job.budget.Release(job.budget.used() - used);
    const Pass* culprit = unasked != nullptr ? unasked : asked;
    if (!harm || culprit == nullptr) {
      job.journal.ForgetChangesSince(so_far);
      return std::nullopt;
    }
    job.journal = so_far;
    left_out.push_back(culprit);
    const absl::Status reason = Undone(*harm, job.request);
    job.journal.Skipped(*culprit->labels.front(), reason);
    if (culprit == asked) {
      undone_flags.push_back(
          absl::StrCat(culprit->labels.front()->name, " was asked for, but ", reason.message()));
    }
  }
}

absl::StatusOr<std::optional<Fitted>> RunPasses(absl::Span<const Pass* const> passes,
                                                const Plan& plan, const Fitted& start, Job& job) {
  const Passes none;
  return Round(plan, start, none, job).RunOnly(passes);
}

}  // namespace litefit::engine
