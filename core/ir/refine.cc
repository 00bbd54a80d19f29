#include "core/ir/refine.h"

#include <algorithm>
#include <limits>

#include "core/ir/infer.h"
#include "core/ir/value.h"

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
    record.set_shape(sizes);
    record.shape = std::move(shape);
  }
}

}  // namespace litefit::ir
