#include "core/ir/refine.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/ir/infer.h"
#include "core/ir/value.h"
#include "core/ir/verifier.h"

namespace litefit::ir {
namespace {

bool FitsTheFormat(const Inferred& inferred) {
  return std::ranges::all_of(
      inferred.shape, [](int64_t dim) { return dim <= std::numeric_limits<int32_t>::max(); });
}

// Whether a size that inference leaves open may be taken from the record. A converter can know more
// than we do; but a record that is wholly static below a dynamic input predates shape signatures.
bool TrustsRecord(const Node& node, const Tensor& record) {
  const auto is_runtime_parameter = [](const Value& input) {
    return input && !input.is_constant() && IsInteger(input.type()) && input.rank() <= 1;
  };
  const Values inputs = node.inputs();
  return !IsStatic(record.shape) || std::ranges::all_of(inputs, &Value::is_static) ||
         std::any_of(inputs.begin() + 1, inputs.end(), is_runtime_parameter);
}

}  // namespace

void RefineResults(Graph& graph, OpId op) {
  const Node node(graph, op);
  const absl::StatusOr<InferredOutputs> declared = Infer(graph, node.op());
  if (node.op().opaque || !declared.ok() || declared->size() != node.op().outputs.size()) return;
  const bool all_static = std::ranges::all_of(*declared, IsStatic, &Inferred::shape);
  const auto stored = all_static ? declared : Infer(graph, node.op(), Sizes::kStored);

  for (size_t slot = 0; slot < declared->size(); ++slot) {
    const Value result = node.output(slot);
    const Inferred& inferred = (*declared)[slot];
    if (!result || result.is_constant() || result.type() != inferred.type) continue;
    if (!FitsTheFormat(inferred) || (stored.ok() && !FitsTheFormat((*stored)[slot]))) continue;
    Tensor& record = graph.mutable_tensor(result.id());
    const bool comparable = !record.unranked && Compatible(record.shape, inferred.shape);
    const bool trusted = comparable && (all_static || TrustsRecord(node, record));
    Dims shape = inferred.shape;
    Dims sizes = shape;
    for (int axis = 0; axis < Rank(shape); ++axis) {
      if (shape[axis] != kUnknown) continue;
      if (trusted) shape[axis] = record.shape[axis];
      sizes[axis] = stored.ok() ? (*stored)[slot].shape[axis] : kUnknown;
      if (sizes[axis] == kUnknown) sizes[axis] = comparable ? record.stored_shape[axis] : 1;
      if (shape[axis] != kUnknown) sizes[axis] = shape[axis];
    }
    const Tensor refined{
        .shape = shape, .stored_shape = sizes, .quantization = record.quantization};
    if (!VerifyQuantization(refined).ok()) continue;
    record.set_shape(sizes);
    record.shape = std::move(shape);
  }
}

DeclaredShapes RefineShapes(Model& model) {
  DeclaredShapes changed;
  for (Graph& graph : model.graphs) {
    DeclaredShapes outputs;
    for (const TensorId id : graph.outputs())
      outputs.push_back({graph.origin, id, graph.tensor(id)});
    for (const OpId op : graph.Schedule()) RefineResults(graph, op);
    for (RefinedOutput& output : outputs) {
      const Tensor& now = graph.tensor(output.id);
      if (now.shape == output.declared.shape && now.stored_shape == output.declared.stored_shape) {
        continue;
      }
      output.refined_shape = now.shape;
      changed.push_back(std::move(output));
    }
  }
  return changed;
}

void RestoreShapes(const DeclaredShapes& declared, Model& model) {
  for (Graph& graph : model.graphs) {
    for (const RefinedOutput& output :
         std::ranges::equal_range(declared, graph.origin, {}, &RefinedOutput::graph)) {
      if (output.id >= graph.tensor_count() || !graph.IsOutput(output.id)) continue;
      Tensor& tensor = graph.mutable_tensor(output.id);
      if (tensor.shape != output.refined_shape) continue;
      tensor.shape = output.declared.shape;
      tensor.stored_shape = output.declared.stored_shape;
      tensor.unranked = output.declared.unranked;
    }
  }
}

}  // namespace litefit::ir
