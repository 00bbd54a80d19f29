// What WebGPU lets the accelerator allocate and dispatch.

#include <bit>

#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/runtime.h"

namespace litefit::targets::hazards {
namespace {

using ir::Times;

constexpr int64_t kMaxTextureLayers = 256;
constexpr int64_t kMaxThreads = 256;
constexpr int64_t kMaxThreadsDeep = 64;
// For so few rows, a layer gets a kernel that reads its weights from a buffer.
constexpr int64_t kFewRows = 8;

int64_t Fours(int64_t channels) { return (channels + 3) / 4; }

bool FitsATexture(const Tensor& tensor, int64_t side) {
  const auto [batch, height, width, channels] = RuntimeLayout(tensor.stored_shape);
  return Times(batch, width) <= side && (Times(height, Fours(channels)) <= side ||
                                         (height <= side && Fours(channels) <= kMaxTextureLayers));
}

// A constant right side of rank 2 makes a BATCH_MATMUL a FULLY_CONNECTED.
bool IsLayer(const OpView& op) {
  return op.Is(kFullyConnected) || (op.Is(kBatchMatmul) && op.constant(1) && op.rank(1) == 2);
}

bool WeightsExceedABuffer(const OpView& op) {
  return op.constant(1) &&
         GpuBytes(op.in(1), /*as_weights=*/true, op.settings()) > op.runtime().limits.buffer_bytes;
}

}  // namespace

bool HasManyRows(const OpView& op) {
  return ElementCount(op.out_shape()) > Times(kFewRows, LastDim(op.out_shape()));
}

bool BufferTooLarge(const OpView& op) {
  if (IsLayer(op) && WeightsExceedABuffer(op)) return true;
  const Limits& limits = op.runtime().limits;
  const auto is_too_large = [&](const Tensor& tensor) {
    return GpuBytes(tensor, /*as_weights=*/false, op.settings()) > limits.buffer_bytes &&
           !FitsATexture(tensor, limits.texture_side);
  };
  return is_too_large(op.out()) || (!ReadsWeights(op.code()) && op.AnyTensor(is_too_large));
}

bool TableTooLarge(const OpView& op) { return WeightsExceedABuffer(op); }

// The first three reduced axes, in the order batch, width, height and channels, take the three axes
// of the workgroup, each as much as the earlier ones leave.
bool ReductionTooDeep(const OpView& op) {
  const std::optional<Dims> axes = op.Ints(1);
  if (!axes || axes->size() < 3) return false;
  Bhwc sizes = RuntimeLayout(op.shape(0));
  sizes[kChannels] = Fours(sizes[kChannels]);
  Dims threads;
  for (const int place : {0, 2, 1, 3}) {
    const auto lies_there = [&](int64_t axis) {
      return GpuAxis(NormalAxis(axis, op.rank(0)).value_or(0), op.rank(0)) == place;
    };
    if (std::ranges::any_of(*axes, lies_there))
      threads.push_back(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(sizes[place]))));
  }
  return threads.size() >= 3 && threads[2] > kMaxThreadsDeep &&
         Times(threads[0], threads[1]) < kMaxThreads / kMaxThreadsDeep;
}

bool WeightsTooWide(const OpView& op) {
  if (!IsLayer(op) || !op.constant(1) || op.rank(1) != 2 || IsBlockwise(op.in(1))) return false;
  return std::max(op.shape(1)[0], op.shape(1)[1]) > op.runtime().limits.weight_channels &&
         HasManyRows(op);
}

int64_t WeightTextureHeight(const Node& node) {
  const DimSpan weights = node.input(1).sizes();
  const int64_t outputs = LastDim(node.output().sizes());
  const bool by_rows = node.code() != kBatchMatmul || node.option(opt::kAdjY);
  const int64_t inputs = weights.last(2)[by_rows ? 1 : 0];
  const int64_t taps = ElementCount(weights) / std::max<int64_t>(Times(inputs, outputs), 1);
  return Times(taps, Fours(inputs));
}

bool WeightTextureTooLarge(const OpView& op) {
  if (op.rank(1) < 2 || (IsLayer(op) && (op.constant(1) || !HasManyRows(op)))) return false;
  return std::max(Fours(LastDim(op.out_shape())), WeightTextureHeight({op.graph(), op.id()})) >
         op.runtime().limits.texture_side;
}

}  // namespace litefit::targets::hazards
