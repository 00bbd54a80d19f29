#include "core/ir/value.h"

#include <algorithm>

#include "core/ir/infer.h"

namespace litefit::ir {

const Tensor& Value::tensor() const {
  static const Tensor kNothing;
  return *this ? graph_->tensor(id_) : kNothing;
}

int64_t Value::dim(int axis) const {
  const std::optional<int> normal = NormalAxis(axis, rank());
  return normal ? shape()[*normal] : kUnknown;
}

Node Value::producer() const { return *this ? Node(*graph_, graph_->producer(id_)) : Node(); }

std::vector<Node> Value::users() const {
  std::vector<Node> nodes;
  if (!*this) return nodes;
  for (const OpId id : graph_->consumers(id_)) nodes.emplace_back(*graph_, id);
  return nodes;
}

const Op& Node::op() const {
  static const Op kNothing;
  return *this ? graph_->op(id_) : kNothing;
}

Values Node::Tensors(const TensorIds& ids) const {
  Values values;
  for (const TensorId id : ids) values.push_back(Tensor(id));
  return values;
}

bool Node::IsUnderstood() const {
  if (!*this || graph_->HasSideEffects(op())) return false;
  const auto is_murky = [this](TensorId id) {
    const ir::Tensor& tensor = Tensor(id).tensor();
    return tensor.unranked || tensor.type == Type::kVariant;
  };
  if (std::ranges::any_of(op().inputs, is_murky) || std::ranges::any_of(op().outputs, is_murky)) {
    return false;
  }
  const absl::StatusOr<InferredOutputs> inferred = Infer(*graph_, op());
  const auto agrees = [this](const Inferred& expected, TensorId id) {
    const Value recorded = Tensor(id);
    return recorded && recorded.type() == expected.type &&
           Compatible(recorded.shape(), expected.shape);
  };
  return inferred.ok() && std::ranges::equal(*inferred, op().outputs, agrees);
}

Value StoredConstant(Value value) {
  const Node producer = value.producer();
  if (producer && producer.code() == OpCode::kDequantize) value = producer.input(0);
  return value.is_constant() ? value : Value();
}

}  // namespace litefit::ir
