#include "core/ir/verifier.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/ir/value.h"

namespace litefit::ir {
namespace {

// The format stores dimensions in 32 bits.
constexpr int64_t kMaxDim = std::numeric_limits<int32_t>::max();
// Far beyond any real model, and low enough for passes to follow calls by recursion.
constexpr int kDeepestCall = 200;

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
  for (const Node node : LiveNodes(graph)) {
    if (!runs[node.id()])
      return BadInput(OpLabel(graph, node.id()), " can never run: it waits on a cycle of ops");
  }
  return absl::OkStatus();
}

absl::Status VerifyGraph(const Graph& graph, size_t graph_count) {
  for (TensorId id = 0; id < graph.tensor_count(); ++id) {
    const absl::Status status = VerifyTensor(graph.tensor(id));
    if (!status.ok()) return Within(TensorLabel(graph, id), status);
  }
  std::vector<OpId> writers(graph.tensor_count(), kNoOp);
  for (const Node node : LiveNodes(graph)) {
    const absl::Status status = VerifyOp(graph, node.id(), graph_count, writers);
    if (!status.ok()) return Within(OpLabel(graph, node.id()), status);
  }
  RETURN_IF_ERROR(VerifyNoSourceWasLost(graph));
  return VerifyNoOpCycle(graph);
}

// Peels off the graphs that nothing left calls, a level at a time. It does not recurse: a file sets
// the depth.
absl::Status VerifyCalls(const Model& model) {
  std::vector<std::vector<int>> callees;
  std::vector<int> callers(model.graphs.size(), 0);
  for (const Graph& graph : model.graphs) {
    callees.emplace_back();
    for (const Node node : LiveNodes(graph))
      absl::c_copy(CalledGraphs(node.op()), std::back_inserter(callees.back()));
    for (const int called : callees.back()) ++callers[called];
  }
  std::vector<int> level;
  for (int graph = 0; graph < std::ssize(callers); ++graph) {
    if (callers[graph] == 0) level.push_back(graph);
  }
  for (int depth = 0; !level.empty(); ++depth) {
    if (depth > kDeepestCall)
      return BadInput("subgraphs are nested more than ", kDeepestCall, " deep");
    for (const int graph : std::exchange(level, {})) {
      for (const int called : callees[graph]) {
        if (--callers[called] == 0) level.push_back(called);
      }
    }
  }
  const auto stuck = std::ranges::find_if(callers, [](int left) { return left > 0; });
  if (stuck == callers.end()) return absl::OkStatus();
  return BadInput("subgraphs run each other in a cycle, which reaches subgraph ",
                  stuck - callers.begin());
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
  return VerifyCalls(model);
}

}  // namespace litefit::ir
