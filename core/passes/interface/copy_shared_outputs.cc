// The accelerator gives each output a buffer of its own, and only an op writes to one.
//
//   main(x) -> (y, x)  =>  main(x) -> (y, RESHAPE(x))
//   main(x) -> (y, y)  =>  main(x) -> (y, RESHAPE(y))

#include <map>

#include "core/analysis/call_graph.h"
#include "core/analysis/patterns.h"
#include "core/passes/pass.h"
#include "core/rewrites/barrier.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {
    "copy-shared-output",
    "Returns a copy of a tensor that is also an input, an earlier output or weights."};

// With the tensor's name and record, so that the interface reads as it did.
absl::StatusOr<TensorId> CopyOf(Graph& graph, TensorId id, Job& job) {
  const Value x(graph, id);
  Builder b(graph, kNoOp, job.budget);
  const Value copy = x.unknown_dims() > 1 ? rewrites::Barrier(b, x) : b.Copy(x, x.shape());
  RETURN_IF_ERROR(b.status());
  const TensorId output = graph.AddTensor(x.tensor());
  ir::Rename(graph, copy.id(), output);
  return output;
}

// For each tensor that an entry returns, what takes its place there, in the order of the outputs.
using Substitutes = std::map<TensorId, std::vector<TensorId>>;

Substitutes CopyOutputs(Graph& graph, Job& job) {
  Substitutes substitutes;
  std::vector<TensorId> outputs = graph.outputs();
  for (TensorId& output : outputs) {
    std::vector<TensorId>& own = substitutes[output];
    const Tensor& tensor = graph.tensor(output);
    // An op writes a variable in place, so a copy would hold its old value.
    const bool can_copy = !tensor.unranked && !tensor.is_variable && !tensor.constant;
    const bool is_shared =
        graph.IsInput(output) || !own.empty() || analysis::IsUnpackedConstant({graph, output});
    if (is_shared && can_copy) {
      Transaction edit(graph, job);
      const absl::StatusOr<TensorId> copy = CopyOf(graph, output, job);
      if (edit.Settle(copy.status(), kLabel, kNoOp, v1::CHECK_EVERY_ELEMENT)) output = *copy;
    }
    own.push_back(output);
  }
  graph.set_outputs(std::move(outputs));
  return substitutes;
}

absl::Status CopySharedOutputs(ir::Model& model, Job& job) {
  if (job.request.limits().shares_ports) return absl::OkStatus();
  for (const int index : analysis::EntryGraphs(model)) {
    const Substitutes substitutes = CopyOutputs(model.graphs[index], job);
    for (ir::Signature& signature : model.signatures) {
      if (signature.graph != index) continue;
      std::map<TensorId, size_t> seen;
      for (ir::Signature::Port& port : signature.outputs) {
        if (const auto own = substitutes.find(port.tensor); own != substitutes.end())
          port.tensor = own->second[std::min(seen[own->first]++, own->second.size() - 1)];
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kCopySharedOutputs = {
    {&kLabel},
    CopySharedOutputs,
    Trigger::kGain,
    targets::kListOf<rules::kInputIsOutput, rules::kRepeatedOutput>};

}  // namespace litefit::passes
