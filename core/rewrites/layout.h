#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// GPU runtimes hold a tensor as batch, height, width and channels. They are safest at this rank
// with a leading 1, since they read a tensor's first axis as the batch.
inline constexpr int kGpuRank = 4;

// A way to see an op's tensors at rank 4, with a leading 1 where that can be had. A lower rank gets
// leading 1s. A higher one loses its axes of size 1, and then merges axes that move together.
class Layout {
 public:
  // The kind of an axis that the op treats in a way of its own.
  static constexpr int64_t kAlone = -1;

  // `shape` is the op's largest. Neighbouring axes of the same `kinds` move together.
  Layout(DimSpan shape, DimSpan kinds);

  // Above 4 if too few axes move together.
  int rank() const { return rank_; }

  // Where an axis goes; -1 for one that is dropped.
  int Axis(int axis) const { return static_cast<int>(axes_[axis]); }
  // Of a tensor of the op's rank, or of one that broadcasts to it.
  Dims Shape(DimSpan shape) const;
  Value Apply(Builder& b, Value x) const { return b.Reshape(x, Shape(x.shape())); }
  // Moves a per-axis parameter of the axes that stand alone, and gives the others `fill`.
  Dims Spread(DimSpan values, int64_t fill) const;

 private:
  Dims kinds_;
  Dims axes_;
  int rank_ = kGpuRank;
};

// Kinds for an op that works along one axis and carries the others.
Dims AlongAxis(int rank, int axis);

// Emits an op on `x`, which has the shape that `layout` gives it, for the axes that stand alone.
using EmitInLayout = absl::FunctionRef<Value(Value x, const Layout& layout)>;

// For an op that acts on each of the `touched` axes apart from the others, as a slice or a padding
// does: emits it at rank 4 with a leading 1, in several steps if it touches too many axes for one.
// `sizes` are those of its result. The value that comes back still has to be reshaped to them.
Value EmitAxiswise(Builder& b, Value x, const std::vector<bool>& touched, DimSpan sizes,
                   EmitInLayout emit);

// Unary and binary elementwise ops, SELECT, SELECT_V2 and ADD_N.
bool IsPointwise(OpCode code);

// The same op on operands that broadcast by numpy's rule, which a plain SELECT does not follow.
Value RebuildPointwise(Builder& b, const Node& node, const Values& operands);

// The node's inputs, with a 1-D condition of SELECT given the axes that it stands for.
Values BroadcastOperands(Builder& b, const Node& node);

}  // namespace litefit::rewrites
