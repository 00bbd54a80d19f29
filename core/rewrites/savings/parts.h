#pragma once

// One kernel writes all the parts of a split.

#include <cstddef>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// Each takes one of the few textures that a kernel may write.
inline constexpr size_t kMaxParts = 4;

Dims SizesAlong(const Values& parts, int axis);

// SPLIT where the sizes are equal, and else SPLIT_V.
Values SplitInto(Builder& b, Value whole, int axis, DimSpan sizes);

}  // namespace litefit::rewrites
