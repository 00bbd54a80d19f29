// The kernels of SLICE and TOPK_V2 go by the shapes that the file records. A -1 there, though the
// size never varies, makes their results dynamic, and that loses the model the GPU. The
// browser's build goes by an output's stored sizes.
//
//   SLICE(TANH(x[1,8,8,4]) recorded as [1,?,?,4])  =>  the same, recorded as [1,8,8,4]

#include "core/ops/refine.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"sharpen-records", "Records the sizes of a tensor that never vary."};

bool IsVague(Value value) {
  return value.is_static() && value.tensor().is_declared_dynamic() && !value.is_graph_output();
}

absl::Status SharpenRecords(ir::Model& model, Job& job) {
  for (const Port& port :
       job.request.limits().resizes_outputs ? std::vector<Port>() : AllOutputs(model)) {
    const Graph& graph = model.graphs[port.graph];
    if (ops::HasStaleShape(graph.tensor(port.tensor)))
      job.journal.Applied(kLabel, {.graph = graph.origin});
  }
  for (Graph& graph : model.graphs) {
    for (const Node node : LiveNodes(graph)) {
      if (node.Is(kSlice, kTopkV2) && (IsVague(node.input(0)) || IsVague(node.output())))
        job.journal.Applied(kLabel, SiteOf(graph, node.id()));
    }
    // Any result is written with the refined shapes.
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      if (!graph.IsOutput(id)) graph.mutable_tensor(id).declared = nullptr;
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kSharpenRecords = {
    {&kLabel}, SharpenRecords, Trigger::kGain, targets::kListOf<rules::kStaleOutputShape>};

}  // namespace litefit::passes
