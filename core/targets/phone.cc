#include "core/targets/phone.h"

#include "core/ops/cost.h"
#include "core/ops/traits.h"

namespace litefit::targets {
namespace {

constexpr double kGpuBytesPerSecond = 30e9;
constexpr double kGpuMultiplyAddsPerSecond = 150e9;

// With four threads.
constexpr double kCpuOpSeconds = 1e-6;
constexpr double kCpuBytesPerSecond = 6e9;
constexpr double kCpuMultiplyAddsPerSecond = 31e9;
constexpr double kCpuQuantizedMultiplyAddsPerSecond = 50e9;

}  // namespace

double GpuSeconds(const GpuWork& work) {
  return static_cast<double>(work.kernels) * kKernelSeconds +
         static_cast<double>(work.bytes) / kGpuBytesPerSecond +
         static_cast<double>(work.multiply_adds) / kGpuMultiplyAddsPerSecond;
}

double CpuSeconds(const Node& node) {
  // The interpreter reshapes in place.
  if (ops::IsReshape(node.code())) return kCpuOpSeconds;
  const ops::Cost cost = ops::CostOf(node);
  const double rate =
      node.input(1).is_quantized() ? kCpuQuantizedMultiplyAddsPerSecond : kCpuMultiplyAddsPerSecond;
  return kCpuOpSeconds + static_cast<double>(cost.bytes_moved) / kCpuBytesPerSecond +
         static_cast<double>(cost.multiply_adds) / rate;
}

double CpuSeconds(const Graph& graph, OpId first) {
  double seconds = 0;
  for (const Node node : LiveNodes(graph, first)) seconds += CpuSeconds(node);
  return seconds;
}

}  // namespace litefit::targets
