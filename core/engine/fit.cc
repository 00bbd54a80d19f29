#include "core/engine/fit.h"

#include <algorithm>
#include <set>

#include "absl/hash/hash.h"
#include "core/base/status.h"
#include "core/engine/loop.h"
#include "core/engine/round.h"
#include "core/ops/refine.h"
#include "litefit/v1/options.pb.h"

namespace litefit::engine {
namespace {

// Every round but the last gains something, so this only bounds a model that is made to be slow.
constexpr int kMaxRounds = 16;

// The same for two models with the same ports, ops, types, shapes and findings.
size_t FormOf(const Fitted& fitted) {
  size_t form = fitted.model.signatures.size();
  const auto add = [&](const Graph& graph, absl::Span<const TensorId> ids) {
    for (const TensorId id : ids) {
      const Tensor& tensor = Value(graph, id).tensor();
      form = absl::HashOf(form, tensor.type, tensor.shape, tensor.stored_shape);
    }
  };
  for (const Graph& graph : fitted.model.graphs) {
    add(graph, graph.inputs());
    for (const OpId id : graph.Schedule()) {
      const Op& op = graph.op(id);
      form = absl::HashOf(form, op.code, op.version);
      add(graph, op.inputs);
      add(graph, op.outputs);
    }
  }
  for (const targets::Assessment& assessment : fitted.assessments) {
    for (const targets::Finding& finding : assessment.findings)
      form = absl::HashOf(form, finding.rule);
  }
  return form;
}

// Whether nothing is left to mend, or a runtime keeps the others from doing better than the call
// did. Each further round would meet that runtime again, and those rounds are the dearest.
bool SettlesTrial(const Fitted& fitted, const Job& job) {
  const auto is_clear = [](const targets::Assessment& one) { return one.findings.empty(); };
  return std::ranges::all_of(fitted.assessments, is_clear) ||
         ((job.journal.needs() & kNeedsFewerTargets) != 0 &&
          job.is_no_better_than_call(fitted.assessments));
}

}  // namespace

Fitted Fitted::From(ir::Model model, const Request& request) {
  ops::RefineShapes(model);
  std::vector<targets::Assessment> assessments = request.Survey(model);
  return {std::move(model), std::move(assessments)};
}

// A round depends on nothing but what a file holds. So the last one, which finds nothing to do, is
// what a second run over the result would be.
absl::StatusOr<std::optional<Fitted>> Fit(const Plan& plan, const Fitted& input, Job& job) {
  RETURN_IF_ERROR(Dump(input.model, "input", job));
  if (job.request.settings.stays_on_cpu) return std::nullopt;
  std::optional<Fitted> best;
  Transaction all(job);
  std::vector<size_t> forms = {FormOf(input)};
  for (int round = 0; round < kMaxRounds; ++round) {
    const Fitted& start = best ? *best : input;
    job.trace.Say("round ", round + 1);
    job.folder.Reset();
    ASSIGN_OR_RETURN(std::optional<Fitted> next, RunSafely(plan, start, /*saving=*/false, job));
    if (!next) {
      ASSIGN_OR_RETURN(next, MendFallbacks(plan, start, job));
    }
    if (!next && job.request.options.optimize()) {
      ASSIGN_OR_RETURN(next, RunSafely(plan, start, /*saving=*/true, job));
    }
    if (!next) break;
    best = std::move(next);
    if (job.is_trial() && SettlesTrial(*best, job)) break;
    // A flag and the shield for other runtimes can undo each other for ever.
    forms.push_back(FormOf(*best));
    if (forms.back() == forms.front()) best.reset();
    if (std::ranges::count(forms, forms.back()) > 1) break;
  }
  best ? all.Commit() : all.RollBack();
  job.trace.Say("what is left");
  const Fitted& last = best ? *best : input;
  ir::Model unchanged = best ? ir::Model() : input.model;
  for (Graph& graph : unchanged.graphs) graph.Renumber();
  RETURN_IF_ERROR(
      ExplainLeftovers(best ? best->model : unchanged, last.assessments, plan.loop, job));
  RETURN_IF_ERROR(plan.conclude(last.model, job));
  RETURN_IF_ERROR(Dump(last.model, "result", job, job.trace.text()));
  // A search that was stopped has only given up its candidates.
  RETURN_IF_ERROR(job.monitor.Poll());
  return best;
}

std::vector<std::string> RewriteNames(const Plan& plan) {
  std::set<std::string> names;
  for (const Rewrite* rewrite : plan.loop) names.emplace(rewrite->label.name);
  for (const std::vector<const Pass*>& passes :
       {plan.before_loop, plan.after_loop, plan.for_bystanders}) {
    for (const Pass* pass : passes) {
      for (const Label* label : pass->labels) names.emplace(label->name);
    }
  }
  return {names.begin(), names.end()};
}

}  // namespace litefit::engine
