#pragma once

// What convolutions and matrix products share.

#include <algorithm>

#include "core/ops/reader_parts.h"
#include "core/ops/version_rule.h"

namespace litefit::ops {

// The weights and bias of a convolution or matrix product, given the data's type.
inline bool WeightsFit(const Tensor& data, const Tensor& weights, const Tensor& bias,
                       bool has_bias) {
  if (data.type == Type::kF32) {
    const bool hybrid = weights.type == Type::kI8 && weights.quantization;
    return (weights.type == Type::kF32 || hybrid) && (!has_bias || bias.type == Type::kF32);
  }
  const bool wide_bias = data.type == Type::kI16 && bias.type == Type::kI64;
  return weights.type == (data.type == Type::kU8 ? Type::kU8 : Type::kI8) && weights.quantization &&
         (!has_bias || bias.type == Type::kI32 || wide_bias);
}

inline bool IsHybrid(const Operands& op) {
  return op.in(0).type == Type::kF32 && op.in(1).type == Type::kI8;
}

// At least 1, whatever the shape.
inline int64_t SizeAlong(Value value, int axis) {
  const std::optional<int> normal = NormalAxis(axis, Rank(value.sizes()));
  return normal ? std::max<int64_t>(value.sizes()[*normal], 1) : 1;
}

// Each result takes the weights of one filter. The filters lie along `kAxis` of the second operand.
template <int kAxis>
int64_t ProductsByFilter(const Node& node) {
  const Value weights = node.input(1);
  return Times(ElementCount(node.output().sizes()),
               ElementCount(weights.sizes()) / SizeAlong(weights, kAxis));
}

}  // namespace litefit::ops
