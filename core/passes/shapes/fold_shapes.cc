// A tensor whose size is computed at run time loses a model the GPU, even if the size never varies.
//
//   RESHAPE(x[2,3,4], PACK(STRIDED_SLICE(SHAPE(x), 0), -1))  =>  RESHAPE(x, [2,-1])

#include <algorithm>

#include "core/eval/fold.h"
#include "core/ops/refine.h"
#include "core/passes/constants/folding.h"
#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

// Anything larger is data rather than a shape, and is left to the loop, which weighs its cost.
constexpr int64_t kMaxShapeBytes = 512;

constexpr Label kLabel = {"fold-shapes", "Computes the arithmetic on shapes that are static."};

bool IsShapeArithmetic(const Node& node, bool follows_a_fold) {
  return (follows_a_fold || node.Is(kShape, kRank)) && node.code() != kDequantize &&
         eval::FoldSupport(node) == ops::Support::kExact &&
         eval::FoldedBytes(node) <= kMaxShapeBytes &&
         std::ranges::none_of(node.outputs(), &Value::is_graph_output);
}

}  // namespace

absl::Status InferAndFoldShapes(ir::Model& model, Job& job) {
  for (Graph& graph : model.graphs) {
    const auto choose = [&](const Node& node, bool follows_a_fold) {
      ops::RefineResults(graph, node.id());
      return IsShapeArithmetic(node, follows_a_fold) && !job.request.Disables(kLabel.name)
                 ? &kLabel
                 : nullptr;
    };
    RETURN_IF_ERROR(FoldOps(graph, choose, job));
  }
  return absl::OkStatus();
}

extern const Pass kFoldShapes = {{&kLabel}, InferAndFoldShapes, Trigger::kGain};

}  // namespace litefit::passes
