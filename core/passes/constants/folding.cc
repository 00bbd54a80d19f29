#include "core/passes/constants/folding.h"

#include <set>

#include "core/eval/fold.h"

namespace litefit::passes {

std::optional<Cost> FoldInPlace(Graph& graph, OpId op, Job& job) {
  const Node node(graph, op);
  Cost cost{.constant_bytes = eval::FoldedBytes(node)};
  Transaction reservation(job);
  if (!job.budget.Reserve(cost.constant_bytes).ok()) return std::nullopt;
  // The folder knows an op by its constants, so it cannot look back through other ops.
  absl::StatusOr<std::vector<Tensor>> constants =
      eval::FoldSupport(node) == ops::Support::kNone ? eval::Fold(node) : job.folder.Fold(node);
  if (!constants.ok()) return std::nullopt;
  reservation.Commit();
  cost -= CostOf(node);
  BecomeConstants(graph, op, *std::move(constants));
  return cost;
}

absl::Status FoldOps(Graph& graph, FoldChoice choose, Job& job) {
  const Graph::Mark start = graph.mark();
  std::vector<bool> folded(graph.tensor_count());
  const auto is_folded = [&](TensorId id) { return id != kNoTensor && folded[id]; };
  for (const OpId id : graph.Schedule()) {
    const Op& op = graph.op(id);
    const Label* label = choose({graph, id}, std::ranges::any_of(op.inputs, is_folded));
    if (label == nullptr) continue;
    RETURN_IF_ERROR(job.monitor.Poll());
    std::optional<Cost> cost = FoldInPlace(graph, id, job);
    if (!cost) continue;
    for (const TensorId result : op.outputs) folded[result] = true;
    for (const TensorId input : std::set(op.inputs.begin(), op.inputs.end())) {
      if (input == kNoTensor || IsUsed(graph, input)) continue;
      const int64_t freed = std::ssize(graph.tensor(input).data);
      cost->constant_bytes -= freed;
      if (folded[input]) job.budget.Release(freed);
    }
    job.journal.Applied(*label, SiteOf(graph, id), *cost);
  }
  RemoveOpsUnusedSince(graph, start);
  return absl::OkStatus();
}

}  // namespace litefit::passes
