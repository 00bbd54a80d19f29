#pragma once

// What the rules for an op's version are written with.

#include <algorithm>
#include <initializer_list>

#include "core/ops/ir_names.h"
#include "core/ops/op_def.h"

namespace litefit::ops {

// An op's tensors by slot. One that is absent reads as a scalar of no type.
class Operands {
 public:
  Operands(const Graph& graph, const Op& op) : graph_(graph), op_(op) {}

  OpCode code() const { return op_.code; }
  int count() const { return static_cast<int>(op_.inputs.size()); }
  bool has(int slot) const { return op_.input(slot) != kNoTensor; }
  const Tensor& in(int slot) const { return At(op_.input(slot)); }
  const Tensor& out(int slot = 0) const { return At(op_.output(slot)); }
  int output_count() const { return static_cast<int>(op_.outputs.size()); }
  template <typename T>
  T option(const ir::Option<T>& which) const {
    return op_.attributes.Get(which);
  }

  int HighestRank() const {
    int rank = out().rank();
    for (int slot = 0; slot < count(); ++slot) rank = std::max(rank, in(slot).rank());
    return rank;
  }
  bool Broadcasts() const { return in(0).shape != in(1).shape || !in(0).is_static(); }

 private:
  const Tensor& At(TensorId id) const {
    static const Tensor kAbsent = {.type = static_cast<Type>(-1)};
    return id == kNoTensor ? kAbsent : graph_.tensor(id);
  }

  const Graph& graph_;
  const Op& op_;
};

inline bool Is(const Tensor& tensor, std::initializer_list<Type> types) {
  return std::ranges::find(types, tensor.type) != types.end();
}

inline bool IsIndex(const Tensor& tensor) { return Is(tensor, {Type::kI32, Type::kI64}); }

inline bool HasOneScale(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->per_tensor() &&
         tensor.quantization->scales[0] > 0;
}

inline bool HasScalePerChannel(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->scales.size() > 1;
}

// Floats and wide integers may carry parameters, which no kernel reads.
inline bool IsNarrow(const Tensor& tensor) {
  return Is(tensor, {Type::kI8, Type::kU8, Type::kI16});
}

inline Version If(bool taken, int32_t version = 1) {
  return taken ? Version(version) : std::nullopt;
}

template <int kSlot>
Version NeedsIndices(const Operands& op) {
  return If(IsIndex(op.in(kSlot)));
}

template <int kSlot>
Version NeedsInt32(const Operands& op) {
  return If(op.in(kSlot).type == Type::kI32);
}

}  // namespace litefit::ops
