// --gather-strategy: gives every gather one form, whatever the targets make of it.

#include <algorithm>
#include <vector>

#include "core/passes/pass.h"
#include "core/rewrites/catalogue.h"
#include "core/rewrites/gather/normal_form.h"

namespace litefit::passes {

namespace {

const engine::Rewrite& FormFor(const Node& node, const v1::Options& options) {
  if (options.gather_strategy() == v1::GATHER_STRATEGY_SLICES) return rewrites::kSlicePerIndex;
  const bool selects =
      ops::IsUnderstood(node) && analysis::Gather::Of(node).indices.is_constant() &&
      !ir::StoredConstant(analysis::Gather::Of(node).table) && !options.exact_only();
  return selects ? rewrites::kForcedSelectionMatrix : rewrites::kForcedOneHot;
}

absl::Status ForceInGraph(Graph& graph, Job& job) {
  // A rewrite gives its neighbours new ids, and a dequantising lookup becomes two gathers.
  for (OpId id = 0; id < graph.op_id_limit(); ++id) {
    const Node node(graph, id);
    if (!graph.is_live(id) || !analysis::IsGather(node.code())) continue;
    RETURN_IF_ERROR(job.monitor.Poll());
    const bool dequantizes =
        node.code() == kEmbeddingLookup && node.input(1).type() != node.output().type();
    const engine::Rewrite& form =
        dequantizes ? rewrites::kDequantizeRows : FormFor(node, job.request.options);
    engine::Force(graph, id, form, job).IgnoreError();
    RETURN_IF_ERROR(job.budget.monitor_status());
  }
  return absl::OkStatus();
}

// Whether a live slice has bounds that are computed at run time.
bool HasRuntimeBounds(const Graph& graph) {
  return std::ranges::any_of(graph.Schedule(), [&graph](OpId id) {
    const Node node(graph, id);
    return node.code() == kStridedSlice && !node.input(1).is_constant();
  });
}

absl::Status ForceGatherStrategy(ir::Model& model, Job& job) {
  const v1::GatherStrategy strategy = job.request.options.gather_strategy();
  if (strategy != v1::GATHER_STRATEGY_SLICES && strategy != v1::GATHER_STRATEGY_ONE_HOT) {
    return absl::OkStatus();
  }
  const int64_t changes = job.journal.changes();
  for (Graph& graph : model.graphs) RETURN_IF_ERROR(ForceInGraph(graph, job));
  if (strategy == v1::GATHER_STRATEGY_SLICES && job.journal.changes() > changes &&
      std::ranges::any_of(model.graphs, HasRuntimeBounds)) {
    job.journal.Warn(
        "No GPU runtime takes slice bounds that are computed at run time, so the slices of "
        "--gather-strategy slices stay on the CPU.");
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kForceGatherStrategy = {
    .labels = {&rewrites::kSlicePerIndex.label, &rewrites::kForcedOneHot.label,
               &rewrites::kForcedSelectionMatrix.label},
    .run = ForceGatherStrategy};

}  // namespace litefit::passes
