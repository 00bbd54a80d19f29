// --gather-strategy: gives every gather one form, whatever the targets make of it.

#include "core/passes/pass.h"
#include "core/rewrites/catalogue.h"
#include "core/rewrites/gather/normal_form.h"

namespace litefit::passes {

namespace {

const engine::Rewrite& FormFor(const Node& node, const v1::Options& options) {
  if (options.gather_strategy() == v1::GATHER_STRATEGY_SLICES) return rewrites::kSlicePerIndex;
  const bool selects = ops::IsUnderstood(node) &&
                       analysis::Gather::Of(node).indices.is_constant() &&
                       !StoredConstant(analysis::Gather::Of(node).table) && !options.exact_only();
  return selects ? rewrites::kForcedSelectionMatrix : rewrites::kForcedOneHot;
}

absl::Status ForceInGraph(Graph& graph, Job& job) {
  // A rewrite gives its neighbours new ids, and a dequantising lookup becomes two gathers.
  for (const Node node : LiveNodes(graph)) {
    if (!analysis::IsGather(node.code())) continue;
    RETURN_IF_ERROR(job.monitor.Poll());
    const bool dequantizes =
        node.code() == kEmbeddingLookup && node.input(1).type() != node.output().type();
    const engine::Rewrite& form =
        dequantizes ? rewrites::kDequantizeRows : FormFor(node, job.request.options);
    engine::Force(graph, node.id(), form, job).IgnoreError();
    RETURN_IF_ERROR(job.budget.monitor_status());
  }
  return absl::OkStatus();
}

bool HasRuntimeBounds(const Node& node) {
  return node.Is(kStridedSlice) && !node.input(1).is_constant();
}

absl::Status ForceGatherStrategy(ir::Model& model, Job& job) {
  const v1::GatherStrategy strategy = job.request.options.gather_strategy();
  if (strategy != v1::GATHER_STRATEGY_SLICES && strategy != v1::GATHER_STRATEGY_ONE_HOT) {
    return absl::OkStatus();
  }
  const int64_t changes = job.journal.changes();
  for (Graph& graph : model.graphs) RETURN_IF_ERROR(ForceInGraph(graph, job));
  if (strategy == v1::GATHER_STRATEGY_SLICES && job.journal.changes() > changes &&
      AnyNode(model, HasRuntimeBounds)) {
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
