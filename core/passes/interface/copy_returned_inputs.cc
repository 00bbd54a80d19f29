// The accelerator gives each output a buffer of its own, and only an op writes to one.
//
//   main(x) -> (y, x)  =>  main(x) -> (y, RESHAPE(x))

#include <map>

#include "core/analysis/call_graph.h"
#include "core/base/status.h"
#include "core/ir/edit.h"
#include "core/passes/pass.h"
#include "core/rewrites/barrier.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"copy-returned-input",
                          "Returns a copy of an input that is also an output."};

// With the input's name and record, so that the interface reads as it did.
absl::StatusOr<ir::TensorId> CopyOf(ir::Graph& graph, ir::TensorId input, Job& job) {
  const Value x(graph, input);
  Builder b(graph, ir::kNoOp, job.budget);
  const Value copy = x.unknown_dims() > 1 ? rewrites::Barrier(b, x) : b.Copy(x, x.shape());
  RETURN_IF_ERROR(b.status());
  const ir::TensorId output = graph.AddTensor(x.tensor());
  ir::Rename(graph, copy.id(), output);
  return output;
}

absl::Status CopyReturnedInputs(ir::Model& model, Job& job) {
  if (job.request.limits().returns_inputs) return absl::OkStatus();
  for (const int index : analysis::EntryGraphs(model)) {
    ir::Graph& graph = model.graphs[index];
    std::map<ir::TensorId, ir::TensorId> copies;
    std::vector<ir::TensorId> outputs = graph.outputs();
    for (ir::TensorId& output : outputs) {
      // An op writes a variable in place, so a copy would hold its old value.
      const ir::Tensor& tensor = graph.tensor(output);
      if (!graph.IsInput(output) || tensor.unranked || tensor.is_variable) continue;
      const ir::Graph::Mark start = graph.mark();
      const absl::StatusOr<ir::TensorId> copy =
          copies.contains(output) ? copies[output] : CopyOf(graph, output, job);
      if (!copy.ok()) {
        graph.Undo(start);
        job.journal.Skipped(kLabel, copy.status().message());
        continue;
      }
      job.journal.Applied(kLabel, {.graph = graph.origin}, CostSince(graph, start),
                          v1::CHECK_EVERY_ELEMENT);
      output = copies[output] = *copy;
    }
    graph.set_outputs(std::move(outputs));
    for (ir::Signature& signature : model.signatures) {
      for (ir::Signature::Port& port : signature.outputs) {
        if (signature.graph == index && copies.contains(port.tensor))
          port.tensor = copies[port.tensor];
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kCopyReturnedInputs = {{&kLabel}, CopyReturnedInputs, Trigger::kGain};

}  // namespace litefit::passes
