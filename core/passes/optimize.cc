// --optimize: tries the savings on every op. Each is kept only if it costs less and adds no
// finding.

#include <algorithm>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/engine/rewriter.h"
#include "core/passes/merge_twins.h"
#include "core/passes/pass.h"
#include "core/rewrites/catalogue.h"

namespace litefit::passes {
namespace {

using engine::Rewrite;

// Each gets a sweep of its own, so that none spoils the pattern of an earlier one.
constexpr const Rewrite* kSavings[] = {
    &rewrites::kKeepMatmulBatch,   &rewrites::kRepeatAtOnce,
    &rewrites::kJoinAsGather,      &rewrites::kJoinAsHiddenGather,
    &rewrites::kCancelTransposes,  &rewrites::kComputeBeforeMoving,
    &rewrites::kMergeMoves,        &rewrites::kKeepLayerAxes,
    &rewrites::kBroadcastInstead,  &rewrites::kFoldPad,
    &rewrites::kFoldScale,         &rewrites::kLookupAsGather,
    &rewrites::kSelectAsSum,       &rewrites::kSkipTile,
    &rewrites::kMergeLayers,       &rewrites::kSlicesAsSplit,
    &rewrites::kSplitLast,         &rewrites::kProjectHeads,
    &rewrites::kReadUnreshaped,    &rewrites::kReduceUntransposed,
    &rewrites::kScaleAfterMoving,  &rewrites::kDelayFirstOperand,
    &rewrites::kDelaySecondOperand};
// These follow up on each of them, since much pays only then.
constexpr const Rewrite* kFollowUps[] = {&rewrites::kMergeMoves, &rewrites::kSkipTile,
                                         &rewrites::kSplitLast};

// Each change lowers the cost, so this only bounds a model that is made to be slow.
constexpr int kMaxGrowth = 4;

// A rewrite sees one graph, and would not know that the file keeps the old weights too.
bool SharesWeights(const ir::Model& model) {
  absl::flat_hash_map<const char*, const Graph*> owners;
  for (const Graph& graph : model.graphs) {
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      const Tensor& tensor = graph.tensor(id);
      if (tensor.type == Type::kI32 || tensor.rank() < 2 || tensor.data.empty()) continue;
      if (owners.try_emplace(tensor.data.place().data(), &graph).first->second != &graph)
        return true;
    }
  }
  return false;
}

// Tries `saving` on each op of its kind, with the loop's clean-ups to follow.
absl::Status Sweep(const Rewrite& saving, Graph& graph, Job& job) {
  std::vector<const Rewrite*> catalogue = {&saving};
  std::ranges::remove_copy(kFollowUps, std::back_inserter(catalogue), &saving);
  std::ranges::copy_if(rewrites::LoopRewrites(), std::back_inserter(catalogue),
                       [](const Rewrite* one) { return one->role() == engine::Role::kCleanUp; });
  engine::Rewriter rewriter(graph, catalogue, job);
  const int64_t most_ops = int64_t{kMaxGrowth} * graph.op_id_limit();
  for (OpId op = 0; op < std::min<int64_t>(graph.op_id_limit(), most_ops); ++op) {
    if (!graph.is_live(op) || !saving.matches(graph.op(op).code)) continue;
    ASSIGN_OR_RETURN(const std::optional<engine::Change> change, rewriter.Improve(op));
    // A saving looks further than a fingerprint does, and the loop has other rewrites.
    job.memo.Reset();
    if (!change) continue;
    for (const engine::Step& step : change->steps)
      job.journal.Applied(step.rewrite->label, SiteOf(graph, op), step.cost, step.check);
  }
  return absl::OkStatus();
}

absl::Status Optimize(ir::Model& model, Job& job) {
  for (const Rewrite* saving : kSavings) {
    const bool makes_weights = saving == &rewrites::kFoldScale || saving == &rewrites::kMergeLayers;
    if (makes_weights && (!job.reads_weights || SharesWeights(model))) continue;
    for (Graph& graph : model.graphs) RETURN_IF_ERROR(Sweep(*saving, graph, job));
    RETURN_IF_ERROR(job.memory.Cover(model));
  }
  for (Graph& graph : model.graphs) RETURN_IF_ERROR(MergeTwins(graph, job));
  return absl::OkStatus();
}

std::vector<const Label*> Labels() {
  std::vector<const Label*> labels = {&kMergeTwins};
  for (const Rewrite* saving : kSavings) labels.push_back(&saving->label);
  return labels;
}

}  // namespace

extern const Pass kOptimize = {Labels(), Optimize, Trigger::kSaving};

}  // namespace litefit::passes
