#pragma once

// Picking constant positions along one axis with slices alone.

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// The positions begin + i * stride for i < count.
struct Run {
  int64_t begin = 0;
  int64_t stride = 1;
  int64_t count = 1;

  auto operator<=>(const Run&) const = default;
};

// Slices, flips, rolls and every kind of padding take at most this many runs.
inline constexpr int64_t kRegularRuns = 5;
// Beyond this many, starting the kernels takes longer than a trip to the CPU.
inline constexpr size_t kMaxCheapRuns = 128;

// It stops at the first run beyond `most`.
std::vector<Run> SplitIntoRuns(absl::Span<const int64_t> picks, size_t most = SIZE_MAX);

// x, viewed as `shape`, in a rank at which every runtime slices rightly. Axes are added at the
// front; above rank 4, the result is [1, before, shape[axis], after]. `axis` is kept in step.
Value ViewForSlicing(Value x, DimSpan shape, int& axis, Builder& b);

// The runs of x along `axis`, one after another. No slice has a negative stride.
Value SliceRuns(Value x, int axis, absl::Span<const Run> runs, Builder& b);

// Builder::Concat, nested so that no op has more inputs than the runtimes were seen to take.
Value ConcatMany(Values parts, int axis, Builder& b);

}  // namespace litefit::rewrites
