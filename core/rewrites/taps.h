#pragma once

// A window that slides along one axis, as one slice for each of its places.

#include <cstdint>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

struct Taps {
  // Where the CPU's kernels put a window of this size on an axis of `extent`.
  static Taps Of(int64_t extent, int64_t size, int64_t stride, int64_t dilation,
                 opt::Padding padding);

  // For each tap k: x[i * stride + k * dilation - before] for i < count, and 0 outside x.
  Values Slices(Value x, int axis, Builder& b) const;

  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t count = 0;
};

// A pool whose window is as wide as the image x.
Value Pool(OpCode code, Value x, int64_t height, Builder& b);

}  // namespace litefit::rewrites
