#pragma once

// Handles through which rewrites look at a graph. Each may refer to nothing, and then answers
// every question harmlessly, so that a chain of look-ups needs one test, at its end.

#include <vector>

#include "absl/container/inlined_vector.h"
#include "core/ir/graph.h"
#include "core/ir/model.h"

namespace litefit::ir {

class Node;

// A tensor of a graph.
class Value {
 public:
  Value() = default;
  Value(const Graph& graph, TensorId id) : graph_(&graph), id_(id) {}

  explicit operator bool() const { return id_ != kNoTensor; }
  bool operator==(const Value& other) const { return id_ == other.id_; }

  TensorId id() const { return id_; }
  // Only for a value that exists.
  const Graph& graph() const { return *graph_; }
  const Tensor& tensor() const { return *this ? graph_->tensor(id_) : Nothing(); }
  Type type() const { return tensor().type; }
  const Dims& shape() const { return tensor().shape; }
  // The shape that a runtime starts with.
  const Dims& sizes() const { return tensor().stored_shape; }
  int rank() const { return tensor().rank(); }
  // A negative axis counts from the end. kUnknown if there is no such axis.
  int64_t dim(int axis) const;
  int64_t element_count() const { return ElementCount(shape()); }
  int unknown_dims() const { return UnknownDims(shape()); }
  bool is_static() const { return tensor().is_static(); }
  bool is_constant() const { return tensor().constant; }
  bool is_quantized() const { return tensor().quantization != nullptr; }
  bool is_graph_input() const { return *this && graph_->IsInput(id_); }
  bool is_graph_output() const { return *this && graph_->IsOutput(id_); }

  Node producer() const;
  std::vector<Node> users() const;
  // Nothing if there are several, or if it is returned too.
  Node sole_user() const;

 private:
  static const Tensor& Nothing();

  const Graph* graph_ = nullptr;
  TensorId id_ = kNoTensor;
};

using Values = absl::InlinedVector<Value, 4>;

// An op of a graph.
class Node {
 public:
  Node() = default;
  Node(const Graph& graph, OpId id) : graph_(&graph), id_(id) {}

  explicit operator bool() const { return id_ != kNoOp; }
  bool operator==(const Node& other) const { return id_ == other.id_; }

  OpId id() const { return id_; }
  // Only for a node that exists.
  const Graph& graph() const { return *graph_; }
  const Op& op() const { return *this ? graph_->op(id_) : Nothing(); }
  OpCode code() const { return op().code; }
  template <typename... Codes>
  bool Is(Codes... codes) const {
    return ((code() == codes) || ...);
  }
  const Attributes& attributes() const { return op().attributes; }
  auto option(const auto& which) const { return attributes().Get(which); }
  Activation activation() const { return option(kActivation); }
  bool has_activation() const { return activation() != Activation::kNone; }
  Value input(size_t slot) const { return Tensor(op().input(slot)); }
  Value output(size_t slot = 0) const { return Tensor(op().output(slot)); }
  Values inputs() const { return Tensors(op().inputs); }
  Values inputs_with(size_t slot, Value other) const;
  Values outputs() const { return Tensors(op().outputs); }

 private:
  static const Op& Nothing();
  Value Tensor(TensorId id) const {
    return id == kNoTensor || graph_ == nullptr ? Value() : Value(*graph_, id);
  }
  Values Tensors(const TensorIds& ids) const;

  const Graph* graph_ = nullptr;
  OpId id_ = kNoOp;
};

inline Node Value::producer() const {
  return *this ? Node(*graph_, graph_->producer(id_)) : Node();
}

// The live ops from `first` on, by id. A loop over it also meets the ops that it adds.
class LiveNodes {
 public:
  explicit LiveNodes(const Graph& graph, OpId first = 0) : graph_(graph), id_(first - 1) {}

  LiveNodes begin() const { return ++LiveNodes(*this); }
  static std::default_sentinel_t end() { return {}; }
  bool operator==(std::default_sentinel_t /*end*/) const { return id_ >= graph_.op_id_limit(); }
  Node operator*() const { return {graph_, id_}; }
  LiveNodes& operator++() {
    ++id_;
    while (id_ < graph_.op_id_limit() && !graph_.is_live(id_)) ++id_;
    return *this;
  }

 private:
  const Graph& graph_;
  OpId id_;
};

bool AnyNode(const Graph& graph, const auto& test) {
  for (const Node node : LiveNodes(graph)) {
    if (test(node)) return true;
  }
  return false;
}

bool AnyNode(const Model& model, const auto& test) {
  return std::ranges::any_of(model.graphs,
                             [&](const Graph& graph) { return AnyNode(graph, test); });
}

// Graph::Schedule, as nodes.
std::vector<Node> ScheduledNodes(const Graph& graph);

inline bool SameQuantization(Value a, Value b) { return SameQuantization(a.tensor(), b.tensor()); }

// The constant that `value` is, or that it is dequantised from; else nothing.
Value StoredConstant(Value value);

}  // namespace litefit::ir
