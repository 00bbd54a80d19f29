// --optimize: tries the savings on every op. Each is kept only if it costs less and adds no
// finding.

#include <algorithm>
#include <vector>

#include "core/engine/rewriter.h"
#include "core/passes/merge_twins.h"
#include "core/passes/pass.h"
#include "core/rewrites/catalogue.h"
#include "core/targets/estimate.h"

namespace litefit::passes {
namespace {

using engine::Rewrite;

// Each gets a sweep of its own, so that none spoils the pattern of an earlier one.
constexpr const Rewrite* kSavings[] = {
    &rewrites::kKeepMatmulBatch, &rewrites::kKnownRows, &rewrites::kRepeatAtOnce,
    &rewrites::kJoinAsGather, &rewrites::kJoinAsHiddenGather, &rewrites::kJoinPhases,
    &rewrites::kCancelTransposes, &rewrites::kComputeBeforeMoving, &rewrites::kMergeMoves,
    &rewrites::kKeepLayerAxes, &rewrites::kBroadcastInstead, &rewrites::kFoldPad,
    // A norm's factor comes next to a layer only once its offset is in that.
    &rewrites::kFoldScale, &rewrites::kFoldScale, &rewrites::kLookupAsGather,
    &rewrites::kSelectAsSum, &rewrites::kSkipTile, &rewrites::kStackHeads, &rewrites::kMergeLayers,
    &rewrites::kShareScale, &rewrites::kSlicesAsSplit, &rewrites::kSplitLast,
    &rewrites::kProjectHeads, &rewrites::kReadUnreshaped, &rewrites::kReduceUntransposed,
    &rewrites::kScaleAfterMoving, &rewrites::kDelayFirstOperand, &rewrites::kDelaySecondOperand};
// These follow up on each of them, since much pays only then.
constexpr const Rewrite* kFollowUps[] = {&rewrites::kMergeMoves, &rewrites::kSkipTile,
                                         &rewrites::kSplitLast, &rewrites::kUnderstateVersion};

// Each change lowers the cost, so this only bounds a model that is made to be slow.
constexpr int kMaxGrowth = 4;

bool MakesWeights(const Rewrite& saving) {
  return &saving == &rewrites::kFoldScale || &saving == &rewrites::kShareScale ||
         &saving == &rewrites::kMergeLayers;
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
  // A rewrite sees one graph. Where several share weights, the file stays as small only if all make
  // the same of them.
  const int64_t bytes = targets::StoredBytes(model);
  const int64_t most_bytes = bytes + engine::Allowance::Growth(bytes) / 2;
  for (const Rewrite* saving : kSavings) {
    if (MakesWeights(*saving) && !job.reads_weights) continue;
    Transaction edit(job, absl::MakeSpan(model.graphs));
    for (Graph& graph : model.graphs) RETURN_IF_ERROR(Sweep(*saving, graph, job));
    const bool outgrows = MakesWeights(*saving) && model.graphs.size() > 1 &&
                          targets::StoredBytes(model) > most_bytes;
    outgrows ? edit.RollBack() : edit.Commit();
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
