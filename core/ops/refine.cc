#include "core/ops/refine.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "core/containers/placeholders.h"
#include "core/ir/names.h"
#include "core/ir/verifier.h"
#include "core/ops/infer.h"
#include "core/ops/traits.h"

namespace litefit::ops {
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

// The one dynamic size of a reshape's result follows from its input's, whatever the record says.
void KeepCount(DimSpan input_sizes, DimSpan shape, Dims& sizes) {
  if (UnknownDims(shape) != 1) return;
  int64_t& open = sizes[std::ranges::find(shape, kUnknown) - shape.begin()];
  const int64_t recorded = std::exchange(open, 1);
  const int64_t count = ElementCount(input_sizes);
  const int64_t rest = ElementCount(sizes);
  const bool fits = rest > 0 && count > 0 && count % rest == 0 &&
                    count / rest <= std::numeric_limits<int32_t>::max();
  open = fits ? count / rest : recorded;
}

// An old file does not tell a scalar from a tensor whose shape it leaves out.
void PassScalars(Graph& graph, const Op& call, Model& model) {
  if (call.code != kWhile && call.code != kIf) return;
  const auto mark = [](Graph& owner, TensorId id) {
    if (id != kNoTensor && owner.tensor(id).shape.empty())
      owner.mutable_tensor(id).unranked = false;
  };
  // The first operand of IF is its condition.
  const size_t skipped = call.code == kIf ? 1 : 0;
  for (size_t slot = skipped; slot < call.inputs.size(); ++slot) {
    const Value operand(graph, call.inputs[slot]);
    if (!operand || operand.tensor().unranked || operand.rank() > 0) continue;
    if (call.code == kWhile) mark(graph, call.output(slot));
    for (const int index : CalledGraphs(call)) {
      Graph& callee = model.graphs[index];
      if (slot - skipped < callee.inputs().size()) mark(callee, callee.inputs()[slot - skipped]);
    }
  }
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
    containers::UnmarkPlaceholders(record);
    const absl::Cleanup mark = [&] { containers::MarkPlaceholders(graph, record); };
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
    if (IsReshape(node.code())) KeepCount(node.input(0).sizes(), shape, sizes);
    const Tensor refined{
        .quantization = record.quantization, .shape = shape, .stored_shape = sizes};
    if (!VerifyQuantization(refined).ok()) continue;
    if (!record.declared && (record.shape != shape || record.stored_shape != sizes)) {
      record.declared =
          std::make_shared<DeclaredShape>(record.shape, record.stored_shape, record.unranked);
    }
    record.set_shape(sizes);
    record.shape = std::move(shape);
  }
  InferResized(graph, node.op());
}

void RefineShapes(Model& model) {
  containers::FindPlaceholders(model);
  for (Graph& graph : model.graphs) {
    for (const OpId op : graph.Schedule()) {
      RefineResults(graph, op);
      PassScalars(graph, graph.op(op), model);
    }
  }
}

bool HasStaleShape(const Tensor& output) {
  return output.declared && output.is_static() && Rank(output.declared->shape) == output.rank() &&
         ElementCount(output.declared->stored_shape) < ElementCount(output.shape);
}

void StoreOutputSizes(Model& model) {
  for (Graph& graph : model.graphs) {
    for (const TensorId id : graph.outputs()) {
      Tensor& output = graph.mutable_tensor(id);
      if (!HasStaleShape(output)) continue;
      DeclaredShape record = {.shape = output.shape, .stored_shape = output.shape};
      for (int axis = 0; axis < output.rank(); ++axis) {
        if (output.declared->shape[axis] == kUnknown) record.shape[axis] = kUnknown;
      }
      output.declared = std::make_shared<DeclaredShape>(std::move(record));
    }
  }
}

void RestoreShapes(Model& model) {
  for (Graph& graph : model.graphs) {
    for (TensorId id = 0; id < graph.tensor_count(); ++id) {
      Tensor& tensor = graph.mutable_tensor(id);
      containers::UnmarkPlaceholders(tensor);
      const std::shared_ptr<const DeclaredShape> declared = std::exchange(tensor.declared, nullptr);
      if (declared == nullptr || !graph.IsOutput(id)) continue;
      tensor.shape = declared->shape;
      tensor.stored_shape = declared->stored_shape;
      tensor.unranked = declared->unranked;
    }
  }
}

}  // namespace litefit::ops
