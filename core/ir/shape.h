#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace litefit::ir {

// A dimension, or a count of elements, that is known only at run time.
inline constexpr int64_t kUnknown = -1;

// Counts and sizes saturate here, far above any real tensor and far below overflow.
inline constexpr int64_t kHuge = int64_t{1} << 48;

// A shape, or any other short list with one number per axis.
using Dims = absl::InlinedVector<int64_t, 6>;
using DimSpan = absl::Span<const int64_t>;

inline int Rank(DimSpan shape) { return static_cast<int>(shape.size()); }
inline int UnknownDims(DimSpan shape) {
  return static_cast<int>(std::ranges::count_if(shape, [](int64_t dim) { return dim < 0; }));
}
inline bool IsStatic(DimSpan shape) { return UnknownDims(shape) == 0; }

// The product of two dimensions or counts: 0 if either is, else kUnknown if either is.
inline int64_t Times(int64_t a, int64_t b) {
  if (a == 0 || b == 0) return 0;
  if (a < 0 || b < 0) return kUnknown;
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? kHuge : std::min(product, kHuge);
}

inline int64_t ElementCount(DimSpan shape) {
  int64_t count = 1;
  for (const int64_t dim : shape) count = Times(count, dim);
  return count;
}

// How many runs along the last axis there are. 1 for a scalar.
inline int64_t RowCount(DimSpan shape) { return ElementCount(shape.subspan(0, shape.size() - 1)); }

// Row-major strides of a static shape.
Dims Strides(DimSpan shape);

// `shape` with leading 1s added up to `rank`.
Dims WithRank(DimSpan shape, int rank);

// [1, before, shape[axis], after]
Dims AroundAxis(DimSpan shape, int axis);

// 0, 1, 2, ...
Dims Iota(int64_t count);

// The permutation that undoes `order`.
Dims Inverse(DimSpan order);

// The parts, one after another.
Dims Concat(std::initializer_list<DimSpan> parts);

// Whether the two can be one shape at run time.
bool Compatible(DimSpan a, DimSpan b);

// By numpy's rule; nothing if the shapes clash.
std::optional<Dims> Broadcast(DimSpan a, DimSpan b);

// An axis that may count from the end, in [0, rank); nothing if it is out of range.
std::optional<int> NormalAxis(int64_t axis, int rank);

// Such as "[1,?,8]".
std::string ToString(DimSpan shape);

}  // namespace litefit::ir
