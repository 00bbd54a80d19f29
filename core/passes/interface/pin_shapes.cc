// --input-shape and --pin-shapes: fixes the dynamic dimensions of inputs, and all that follows.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/base/text.h"
#include "core/containers/placeholders.h"
#include "core/passes/constants/folding.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"pin-shapes", "Fixes the dynamic dimensions of inputs."};
constexpr absl::string_view kInputShapeFlag = "--input-shape";
constexpr absl::string_view kPinFlag = "--pin-shapes";

void Pin(ir::Model& model, const Port& input, DimSpan shape, absl::string_view flag, Job& job) {
  Tensor& tensor = model.graphs[input.graph].mutable_tensor(input.tensor);
  if (!tensor.unranked && IsStatic(tensor.written_shape())) return;
  const std::string before = TypeAndShape(tensor);
  tensor.set_shape(Dims(shape.begin(), shape.end()));
  containers::MarkPlaceholders(model.graphs[input.graph], tensor);
  job.journal.InterfaceChanged(flag, input.name, before, TypeAndShape(tensor));
}

// Whether an earlier run with the same flags pinned the input to `shape` and then flattened it.
bool WasFlattenedFrom(DimSpan shape, const ir::Model& model, const Port& input) {
  const auto note = model.notes.find(FlattenedKey(input));
  return note != model.notes.end() && note->second == ir::ToString(shape);
}

absl::Status PinNamed(ir::Model& model, const v1::InputShape& asked, Job& job) {
  const Dims shape(asked.dims().begin(), asked.dims().end());
  if (std::ranges::any_of(shape, [](int64_t dim) { return dim <= 0; })) {
    return BadInput(kInputShapeFlag, ": the sizes of ", Quoted(asked.name()), " must be positive");
  }
  ASSIGN_OR_RETURN(const std::vector<Port> inputs, FindInputs(model, asked.name()));
  for (const Port& input : inputs) {
    const Tensor& tensor = model.graphs[input.graph].tensor(input.tensor);
    if (job.request.options.narrow_io() && WasFlattenedFrom(shape, model, input)) continue;
    if (!tensor.unranked && !ir::Compatible(tensor.written_shape(), shape)) {
      return BadInput(kInputShapeFlag, ": ", Quoted(asked.name()), " is ", TypeAndShape(tensor),
                      " and cannot be ", ir::ToString(shape), "; only a ? can be chosen");
    }
    Pin(model, input, shape, kInputShapeFlag, job);
  }
  return absl::OkStatus();
}

using OpKey = std::pair<size_t, OpId>;

// The ops whose kernels would reject the shapes of their operands, each with why.
std::map<OpKey, absl::Status> RejectedOps(const ir::Model& model) {
  std::map<OpKey, absl::Status> rejected;
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const Graph& graph = model.graphs[index];
    for (const OpId op : graph.Schedule()) {
      absl::Status status = ops::Infer(graph, graph.op(op)).status();
      if (absl::IsInvalidArgument(status)) rejected[{index, op}] = std::move(status);
    }
  }
  return rejected;
}

absl::Status PinShapes(ir::Model& model, Job& job) {
  const v1::Options& options = job.request.options;
  if (!options.pin_shapes() && options.input_shapes().empty()) return absl::OkStatus();
  const std::map<OpKey, absl::Status> rejected_before = RejectedOps(model);
  const int64_t changes = job.journal.changes();
  for (const v1::InputShape& asked : options.input_shapes()) {
    RETURN_IF_ERROR(PinNamed(model, asked, job));
  }
  for (const Port& input : options.pin_shapes() ? AllInputs(model) : std::vector<Port>()) {
    const Tensor& tensor = model.graphs[input.graph].tensor(input.tensor);
    if (!tensor.unranked) Pin(model, input, tensor.stored_shape, kPinFlag, job);
  }
  if (job.journal.changes() == changes) return absl::OkStatus();

  std::vector<std::pair<Port, std::string>> outputs;
  for (const Port& output : AllOutputs(model)) {
    outputs.emplace_back(output, TypeAndShape(model.graphs[output.graph].tensor(output.tensor)));
  }
  RETURN_IF_ERROR(InferAndFoldShapes(model, job));
  for (const auto& [key, why] : RejectedOps(model)) {
    if (rejected_before.contains(key)) continue;
    return BadInput("the model cannot run with these input shapes: at op ", key.second,
                    " of subgraph ", key.first, ", ", why.message());
  }
  for (const auto& [output, before] : outputs) {
    Tensor& tensor = model.graphs[output.graph].mutable_tensor(output.tensor);
    const std::string after = TypeAndShape(tensor);
    if (after == before) continue;
    tensor.declared = nullptr;
    job.journal.InterfaceChanged(options.pin_shapes() ? kPinFlag : kInputShapeFlag, output.name,
                                 before, after);
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kPinShapes = {{&kLabel}, PinShapes};

}  // namespace litefit::passes
