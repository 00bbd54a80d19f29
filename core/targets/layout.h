#pragma once

// How the GPU runtimes lay a tensor of up to four axes out as batch, height, width and channels.

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/ir/names.h"

namespace litefit::targets {

using Bhwc = std::array<int64_t, 4>;
inline constexpr int kBatch = 0;
inline constexpr int kChannels = 3;

// Where an axis of a runtime tensor lands: the first is always the batch, the rest align right.
inline int GpuAxis(int axis, int rank) {
  return axis == 0 ? kBatch : std::clamp(axis + 4 - rank, 1, 3);
}

inline Bhwc RuntimeLayout(DimSpan shape) {
  Bhwc layout = {1, 1, 1, 1};
  const int rank = ir::Rank(shape);
  for (int axis = 0; axis < rank; ++axis) layout[GpuAxis(axis, rank)] = shape[axis];
  return layout;
}

// With every axis aligned right, as for the constant operand of an elementwise op.
Bhwc ConstantLayout(DimSpan shape);

// Whether an operand laid out as `layout` has its axes where broadcasting to `result` needs them.
bool LinesUp(const Bhwc& layout, DimSpan operand, DimSpan result);

// Whether PACK or UNPACK needs no reshape between the parts and the whole, so that it is a plain
// CONCATENATION or SPLIT on the GPU.
bool PartsKeepLayout(DimSpan whole, DimSpan part, int64_t axis);

// 1 for a scalar.
inline int64_t FirstDim(DimSpan shape) { return shape.empty() ? 1 : shape.front(); }
inline int64_t LastDim(DimSpan shape) { return shape.empty() ? 1 : shape.back(); }

}  // namespace litefit::targets
