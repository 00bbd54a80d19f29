// Rewrites trust recorded shapes, so first those are made true.

#include "core/ir/refine.h"
#include "core/rewrites/passes.h"

namespace litefit::rewrites {
namespace {

absl::Status InferShapes(ir::Model& model, Job& /*job*/) {
  for (ir::Graph& graph : model.graphs) {
    for (const ir::OpId op : graph.Schedule()) RefineResults(graph, op);
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kInferShapes = {.run = InferShapes, .on_request = false};

}  // namespace litefit::rewrites
