#include "core/ir/verifier.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::ir {
namespace {

// The format stores dimensions in 32 bits.
constexpr int64_t kMaxDim = std::numeric_limits<int32_t>::max();

std::string TensorLabel(const Graph& graph, TensorId id) {
  return absl::StrCat("tensor ", id, " ", Quoted(graph.tensor(id).name));
}

std::string OpLabel(const Graph& graph, OpId id) {
  return absl::StrCat("op ", id, " ", Quoted(DisplayName(graph.op(id))));
}

absl::Status Within(absl::string_view place, const absl::Status& fault) {
  return BadInput(place, ": ", fault.message());
}

bool HasTensor(const Graph& graph, TensorId id) { return id >= 0 && id < graph.tensor_count(); }

absl::Status VerifyShape(const Tensor& tensor) {
  if (tensor.shape.size() != tensor.stored_shape.size()) {
    return BadInput("its shape has rank ", tensor.rank(), " but its stored shape has rank ",
                    tensor.stored_shape.size());
  }
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    const int64_t dim = tensor.shape[axis];
    const int64_t stored = tensor.stored_shape[axis];
    if (dim < kUnknown || dim > kMaxDim) return BadInput("dimension ", axis, " is ", dim);
    if (stored < 0 || stored > kMaxDim) {
      return BadInput("dimension ", axis, " is stored as ", stored);
    }
  }
  return absl::OkStatus();
}

absl::Status VerifyData(const Tensor& tensor) {
  if (!tensor.constant || tensor.external || tensor.sparsity) return absl::OkStatus();
  const int64_t needed = StoredBytes(tensor);
  if (std::cmp_greater_equal(tensor.data.size(), needed)) return absl::OkStatus();
  return BadInput("it holds ", tensor.data.size(), " bytes but its shape needs ", needed);
}

absl::Status VerifyTensor(const Tensor& tensor) {
  if (tensor.unranked) return absl::OkStatus();
  RETURN_IF_ERROR(VerifyShape(tensor));
  RETURN_IF_ERROR(VerifyData(tensor));
  return VerifyQuantization(tensor);
}

// `writers` has the op that writes each tensor, among those seen so far.
absl::Status VerifyOp(const Graph& graph, OpId id, size_t graph_count, std::vector<OpId>& writers) {
  const Op& op = graph.op(id);
  for (const TensorId output : op.outputs) {
    if (output == kNoTensor) continue;
    const Tensor& tensor = graph.tensor(output);
    const auto clash = [&](absl::string_view source) {
      return BadInput("it writes ", TensorLabel(graph, output), ", which is ", source);
    };
    if (graph.IsInput(output)) return clash("an input");
    if (tensor.external || !tensor.data.empty()) return clash("a constant");
    if (writers[output] != kNoOp) {
      return clash(absl::StrCat("also written by ", OpLabel(graph, writers[output])));
    }
    writers[output] = id;
  }
  for (const TensorId intermediate : op.intermediates) {
    if (intermediate != kNoTensor && !HasTensor(graph, intermediate)) {
      return BadInput("its intermediate tensor ", intermediate, " is out of range");
    }
  }
  for (const int called : CalledGraphs(op)) {
    if (called < 0 || std::cmp_greater_equal(called, graph_count)) {
      return BadInput("it calls subgraph ", called, ", which is out of range");
    }
  }
  return absl::OkStatus();
}

// A file may read a tensor that nothing writes, and runtimes load it. An edit may not leave one.
absl::Status VerifyNoSourceWasLost(const Graph& graph) {
  for (const OpId removed : graph.RemovedSince({})) {
    for (const TensorId id : graph.op(removed).outputs) {
      if (id == kNoTensor || (graph.consumers(id).empty() && !graph.IsOutput(id))) continue;
      if (graph.producer(id) != kNoOp || graph.tensor(id).constant || graph.IsInput(id)) continue;
      return BadInput(TensorLabel(graph, id), " is read, but its source, ", OpLabel(graph, removed),
                      ", was removed");
    }
  }
  return absl::OkStatus();
}

absl::Status VerifyNoOpCycle(const Graph& graph) {
  std::vector<bool> runs(graph.op_id_limit(), false);
  for (const OpId id : graph.Schedule()) runs[id] = true;
  for (OpId id = 0; id < graph.op_id_limit(); ++id) {
    if (graph.is_live(id) && !runs[id]) {
      return BadInput(OpLabel(graph, id), " can never run: it waits on a cycle of ops");
    }
  }
  return absl::OkStatus();
}

absl::Status VerifyGraph(const Graph& graph, size_t graph_count) {
  for (TensorId id = 0; id < graph.tensor_count(); ++id) {
    const absl::Status status = VerifyTensor(graph.tensor(id));
    if (!status.ok()) return Within(TensorLabel(graph, id), status);
  }
  std::vector<OpId> writers(graph.tensor_count(), kNoOp);
  for (OpId id = 0; id < graph.op_id_limit(); ++id) {
    if (!graph.is_live(id)) continue;
    const absl::Status status = VerifyOp(graph, id, graph_count, writers);
    if (!status.ok()) return Within(OpLabel(graph, id), status);
  }
  RETURN_IF_ERROR(VerifyNoSourceWasLost(graph));
  return VerifyNoOpCycle(graph);
}

// Peels off the graphs that nothing left calls. It does not recurse: a file sets the depth.
absl::Status VerifyNoCallCycle(const Model& model) {
  const int count = static_cast<int>(model.graphs.size());
  std::vector<std::vector<int>> callees(count);
  std::vector<int> callers(count, 0);
  for (int index = 0; index < count; ++index) {
    const Graph& graph = model.graphs[index];
    for (OpId id = 0; id < graph.op_id_limit(); ++id) {
      if (!graph.is_live(id)) continue;
      for (const int called : CalledGraphs(graph.op(id))) {
        callees[index].push_back(called);
        ++callers[called];
      }
    }
  }
  std::vector<int> peeled;
  for (int index = 0; index < count; ++index) {
    if (callers[index] == 0) peeled.push_back(index);
  }
  for (size_t next = 0; next < peeled.size(); ++next) {
    for (const int called : callees[peeled[next]]) {
      if (--callers[called] == 0) peeled.push_back(called);
    }
  }
  const auto stuck = std::ranges::find_if(callers, [](int left) { return left > 0; });
  if (stuck == callers.end()) return absl::OkStatus();
  return BadInput("subgraph ", stuck - callers.begin(), " is reached through a cycle of calls");
}

absl::Status VerifySignature(const Model& model, const Signature& signature) {
  if (signature.graph < 0 || std::cmp_greater_equal(signature.graph, model.graphs.size())) {
    return BadInput("its subgraph ", signature.graph, " is out of range");
  }
  for (const auto* ports : {&signature.inputs, &signature.outputs}) {
    for (const Signature::Port& port : *ports) {
      if (HasTensor(model.graphs[signature.graph], port.tensor)) continue;
      return BadInput(Quoted(port.name), " is tensor ", port.tensor, ", which is out of range");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyQuantization(const Tensor& tensor) {
  if (!tensor.quantization || tensor.quantization->opaque) return absl::OkStatus();
  const Quantization& quantization = *tensor.quantization;
  const size_t scales = quantization.scales.size();
  const size_t zero_points = quantization.zero_points.size();
  if (zero_points != scales && zero_points != 1) {
    return BadInput("it has ", scales, " scales but ", zero_points, " zero points");
  }
  if (scales <= 1 || tensor.rank() == 0) return absl::OkStatus();
  if (quantization.axis < 0 || quantization.axis >= tensor.rank()) {
    return BadInput("it is quantised along axis ", quantization.axis, " but has rank ",
                    tensor.rank());
  }
  const int64_t channels = tensor.stored_shape[quantization.axis];
  if (std::cmp_equal(scales, channels)) return absl::OkStatus();
  return BadInput("it has ", scales, " scales for ", channels, " channels");
}

absl::Status Verify(const Model& model) {
  if (model.graphs.empty()) return BadInput("the model has no subgraph");
  for (size_t index = 0; index < model.graphs.size(); ++index) {
    const absl::Status status = VerifyGraph(model.graphs[index], model.graphs.size());
    if (!status.ok()) return Within(absl::StrCat("subgraph ", index), status);
  }
  for (const Signature& signature : model.signatures) {
    const absl::Status status = VerifySignature(model, signature);
    if (!status.ok()) return Within(absl::StrCat("signature ", Quoted(signature.key)), status);
  }
  return VerifyNoCallCycle(model);
}

}  // namespace litefit::ir
