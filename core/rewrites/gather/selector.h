#pragma once

// Rows picked by a matrix of zeros and ones, for a runtime that cannot index them.

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// The most that any flag allows: multiply-adds per inference, and elements of the matrix.
inline constexpr int64_t kMaxProduct = int64_t{1} << 31;
inline constexpr int64_t kMaxSelectorElements = int64_t{1} << 24;

// The floats of a fixed size that were cast and reshaped to `ids`, if there are such.
Value FloatsBehind(Value ids);

// The one-hot form of ids[N]: [N,V], or [1,N,V] by way of floats where there is no ONE_HOT.
absl::StatusOr<Value> Selector(Value ids, int64_t rows, const Request& request, Builder& b);

// For each row of selector[1,A,B], the sum of those of data[B,D] that it marks. Up to a size that
// is done by selecting, so that an infinity stays in its row. Above it, a product needs
// --require-full-gpu.
absl::StatusOr<Value> SumMarkedRows(Value selector, Value data, const Request& request, Builder& b);

}  // namespace litefit::rewrites
