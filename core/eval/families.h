#pragma once

// The families of kernels behind kernel.h, and the index arithmetic that they share.

#include <algorithm>
#include <utility>

#include "core/eval/kernel.h"

namespace litefit::eval {

// In each pair, the first says whether the second can compile an understood op.

Support MovementSupport(const ir::Node& node);
Reader CompileMovement(const ir::Node& node, int slot, const Inputs& inputs);

Support GatherSupport(const ir::Node& node);
Reader CompileGather(const ir::Node& node, int slot, const Inputs& inputs);

Support ElementwiseSupport(const ir::Node& node);
Reader CompileElementwise(const ir::Node& node, int slot, const Inputs& inputs);

Support ReductionSupport(const ir::Node& node);
Reader CompileReduction(const ir::Node& node, int slot, const Inputs& inputs);

Support GeneratorSupport(const ir::Node& node);
Reader CompileGenerator(const ir::Node& node, int slot, const Inputs& inputs);

inline const ir::Dims& SizesOf(ir::Value value) { return value.tensor().stored_shape; }

inline int64_t MoreWork(int64_t a, int64_t b) { return std::min(a + b, ir::kHuge); }

// A shape seen as [outer, extent, inner] around one axis.
struct AroundAxis {
  AroundAxis(ir::DimSpan shape, int axis)
      : extent(shape[axis]), inner(ir::ElementCount(shape.subspan(axis + 1))) {}

  int64_t Outer(int64_t index) const { return index / inner / extent; }
  int64_t Along(int64_t index) const { return index / inner % extent; }
  int64_t Index(int64_t outer, int64_t along, int64_t within) const {
    return (outer * extent + along) * inner + within;
  }

  int64_t extent;
  int64_t inner;
};

// The sum of offset(axis, coordinate) over the coordinates that `index` has in `shape`; -1 as soon
// as one is negative.
template <typename Offset>
int64_t MapIndex(ir::DimSpan shape, int64_t index, const Offset& offset) {
  int64_t mapped = 0;
  for (int axis = ir::Rank(shape) - 1; axis >= 0; --axis) {
    const int64_t part = offset(axis, index % shape[axis]);
    if (part < 0) return -1;
    mapped += part;
    index /= shape[axis];
  }
  return mapped;
}

// `source`, of shape `from`, broadcast to `to`.
Reader Broadcast(const Reader& source, ir::DimSpan from, ir::DimSpan to);

// The op's fused activation, then rounding to its result's type.
Element Finish(const ir::Node& node, double value);

// Whether the value's stored numbers are its real ones.
inline bool IsUnscaled(ir::Value value) { return !value.is_quantized() || IsFloat(value.type()); }

// Whether the op's results keep the scale of each input that has their type.
bool KeepsScale(const ir::Node& node);

}  // namespace litefit::eval
