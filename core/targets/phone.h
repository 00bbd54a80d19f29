#pragma once

// The phone that estimates are for: a Pixel 3, which is about today's mid-range. docs/speed.md
// gives each constant's source, and how well they fit the published timings.

#include <cstdint>

#include "core/ir/names.h"

namespace litefit::targets {

// What the GPU does for some ops in one inference.
struct GpuWork {
  int64_t kernels = 0;
  int64_t bytes = 0;
  int64_t multiply_adds = 0;
};

// To start the GPU and wait for it, once in an inference.
inline constexpr double kHandOffSeconds = 1e-3;
inline constexpr double kKernelSeconds = 24e-6;

double GpuSeconds(const GpuWork& work);
double CpuSeconds(const Node& node);
// Of the live ops from `first` on.
double CpuSeconds(const Graph& graph, OpId first = 0);

}  // namespace litefit::targets
