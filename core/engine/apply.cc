#include "core/engine/apply.h"

#include "core/base/status.h"
#include "core/engine/scoring.h"
#include "core/ops/infer.h"

namespace litefit::engine {
namespace {

// Compares each replacement with what it replaces, and gives the weakest check that any had.
absl::StatusOr<v1::Check> CheckValues(const Builder& builder, TensorId first_new,
                                      const Rewrite& rewrite, Job& job) {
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
                                   rewrite.holds_for, job.checks));
    least = std::min(least, coverage);
  }
  if (least == eval::Coverage::kNothing) return v1::CHECK_SHAPES;
  return least == eval::Coverage::kSample ? v1::CHECK_SAMPLE : v1::CHECK_EVERY_ELEMENT;
}

absl::Status Commit(Graph& graph, OpId op, const Rewrite& rewrite, Form form, Job& job) {
  Transaction edit(graph, job);
  const absl::StatusOr<v1::Check> check =
      Build(graph, op, rewrite, form, job.request, /*check=*/true, job);
  if (!check.ok()) {
    job.journal.Skipped(rewrite.label, check.status(), SiteOf(graph, op));
    return check.status();
  }
  job.journal.Applied(rewrite.label, SiteOf(graph, op), Weigh(edit).cost, *check);
  edit.Commit();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Check> Build(Graph& graph, OpId op, const Rewrite& rewrite, Form form,
                                const Request& request, bool check, Job& job) {
  const Node node(graph, op);
  const TensorId first_new = graph.tensor_count();
  Builder builder(graph, op, job.budget);
  const Candidate candidate = form(node, builder, request);
  RETURN_IF_ERROR(builder.status());
  RETURN_IF_ERROR(candidate.status());
  for (size_t slot = 0; const Value& value : candidate->values)
    builder.Replace(node.output(slot++), value);
  RETURN_IF_ERROR(builder.status());
  if (builder.replacements().empty()) return Decline("it changes nothing");
  absl::StatusOr<v1::Check> checked = v1::CHECK_SHAPES;
  if (check && job.reads_weights) checked = CheckValues(builder, first_new, rewrite, job);
  if (checked.ok()) RETURN_IF_ERROR(builder.Commit());
  return checked;
}

absl::Status Apply(Graph& graph, OpId op, const Label& label, Form form, Job& job) {
  return Commit(graph, op, {label}, form, job);
}

absl::Status Force(Graph& graph, OpId op, const Rewrite& rewrite, Job& job) {
  const auto form = [&](const Node& node, Builder& b, const Request& request) -> Candidate {
    if (request.Disables(rewrite.label.name)) return Decline("--disable leaves it out");
    if (!rewrite.matches(node.code()) || !ops::IsUnderstood(node))
      return Decline("the op's operands or shapes are not understood");
    return rewrite.apply(node, b, request);
  };
  return Commit(graph, op, rewrite, form, job);
}

}  // namespace litefit::engine
