// A tensor whose size is computed at run time loses a model the GPU, even if the size never varies.
//
//   RESHAPE(x[2,3,4], PACK(STRIDED_SLICE(SHAPE(x), 0), -1))  =>  RESHAPE(x, [2,-1])

#include "core/passes/shapes/fold_shapes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/eval/fold.h"
#include "core/ops/refine.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

// Anything larger is data rather than a shape, and is left to the loop, which weighs its cost.
constexpr int64_t kMaxShapeBytes = 512;

constexpr Label kLabel = {"fold-shapes", "Computes the arithmetic on shapes that are static."};

bool IsShapeArithmetic(const Node& node, const std::vector<bool>& folded) {
  const auto is_folded = [&](TensorId id) { return id != ir::kNoTensor && folded[id]; };
  const bool reads_shape = AnyOf<kShape, kRank>(node.code());
  if (!reads_shape && std::ranges::none_of(node.op().inputs, is_folded)) return false;
  return node.code() != kDequantize && eval::FoldSupport(node) == ops::Support::kExact &&
         eval::FoldedBytes(node) <= kMaxShapeBytes &&
         std::ranges::none_of(node.outputs(), &Value::is_graph_output);
}

void InferAndFold(Graph& graph, bool folds, Journal& journal) {
  const Graph::Mark start = graph.mark();
  std::vector<bool> folded(graph.tensor_count());
  for (const OpId op : graph.Schedule()) {
    ops::RefineResults(graph, op);
    const Node node(graph, op);
    if (!folds || !IsShapeArithmetic(node, folded)) continue;
    absl::StatusOr<std::vector<Tensor>> constants = eval::Fold(node);
    if (!constants.ok()) continue;
    Cost saved{.constant_bytes = eval::FoldedBytes(node)};
    saved -= CostOf(node);
    journal.Applied(kLabel, SiteOf(graph, op), saved);
    BecomeConstants(graph, op, *std::move(constants));
    for (const TensorId result : node.op().outputs) folded[result] = true;
  }
  RemoveOpsUnusedSince(graph, start);
}

}  // namespace

absl::Status InferAndFoldShapes(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    RETURN_IF_ERROR(job.monitor.Poll());
    InferAndFold(graph, !job.request.Disables(kLabel.name), job.journal);
  }
  return absl::OkStatus();
}

extern const Pass kFoldShapes = {{&kLabel}, InferAndFoldShapes, Trigger::kGain};

}  // namespace litefit::passes
