#include "core/ir/value.h"

namespace litefit::ir {

const Tensor& Value::Nothing() {
  static const Tensor kNothing;
  return kNothing;
}

int64_t Value::dim(int axis) const {
  const std::optional<int> normal = NormalAxis(axis, rank());
  return normal ? shape()[*normal] : kUnknown;
}

std::vector<Node> Value::users() const {
  std::vector<Node> nodes;
  if (!*this) return nodes;
  for (const OpId id : graph_->consumers(id_)) nodes.emplace_back(*graph_, id);
  return nodes;
}

Node Value::sole_user() const {
  const bool has_one = *this && !is_graph_output() && graph_->consumers(id_).size() == 1;
  return has_one ? Node(*graph_, graph_->consumers(id_).front()) : Node();
}

Values Node::inputs_with(size_t slot, Value other) const {
  Values all = inputs();
  all[slot] = other;
  return all;
}

const Op& Node::Nothing() {
  static const Op kNothing;
  return kNothing;
}

Values Node::Tensors(const TensorIds& ids) const {
  Values values;
  for (const TensorId id : ids) values.push_back(Tensor(id));
  return values;
}

std::vector<Node> ScheduledNodes(const Graph& graph) {
  std::vector<Node> nodes;
  for (const OpId id : graph.Schedule()) nodes.emplace_back(graph, id);
  return nodes;
}

Value StoredConstant(Value value) {
  const Node producer = value.producer();
  if (producer && producer.code() == OpCode::kDequantize) value = producer.input(0);
  return value.is_constant() ? value : Value();
}

}  // namespace litefit::ir
