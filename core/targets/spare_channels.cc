#include "core/targets/spare_channels.h"

#include <algorithm>
#include <cstdint>

#include "core/ir/op_traits.h"
#include "core/targets/elementwise.h"
#include "core/targets/layout.h"

namespace litefit::targets::hazards {
namespace {

using enum ir::OpCode;

// How many ops a rule looks back over.
constexpr int kMaxTrace = 16;

// What a tensor holds in its spare channels, best first.
enum class Spare : uint8_t { kZero, kFinite, kNonFinite };

int64_t Channels(ir::DimSpan shape) { return RuntimeLayout(shape)[kChannels]; }

Spare SpareOf(const OpView& op, int slot, int& budget);

// An operand with one channel is copied into all four.
Spare OperandSpare(const OpView& op, int slot, int& budget) {
  if (op.constant(slot)) return LastDim(op.shape(slot)) == 1 ? Spare::kFinite : Spare::kZero;
  const bool copied = Channels(op.shape(slot)) == 1 && (slot == 1 || Channels(op.out_shape()) > 1);
  return copied ? Spare::kFinite : SpareOf(op, slot, budget);
}

Spare BinarySpare(const OpView& op, int& budget) {
  const Spare left = OperandSpare(op, 0, budget);
  const Spare right = OperandSpare(op, 1, budget);
  const Spare worse = std::max(left, right);
  if (worse == Spare::kNonFinite) return worse;
  if (op.Is(kDiv, kFloorDiv, kFloorMod)) return right == Spare::kZero ? Spare::kNonFinite : left;
  if (op.Is(kPow)) return Spare::kFinite;
  return op.Is(kMul) ? std::min(left, right) : worse;
}

Spare SpareOf(const OpView& op, int slot, int& budget) {
  const std::optional<OpView> producer = op.GpuProducer(slot);
  if (!producer || --budget < 0 || !ir::IsFloat(producer->out().type)) return Spare::kZero;
  if (producer->Is(kSoftmax)) return Spare::kFinite;
  if (IsBinary(*producer)) return BinarySpare(*producer, budget);
  const bool idle = producer->Is(kReshape) && KeepsLayout(*producer);
  if (!idle && !ir::IsUnaryElementwise(producer->code())) return Spare::kZero;
  const Spare before = SpareOf(*producer, 0, budget);
  if (before != Spare::kZero) return before;
  if (producer->Is(kLog, kRsqrt)) return Spare::kNonFinite;
  return producer->Is(kCos, kExp, kLogistic) ? Spare::kFinite : Spare::kZero;
}

Spare SpareOfInput(const OpView& op, int slot) {
  int budget = kMaxTrace;
  return Channels(op.shape(slot)) % 4 == 0 ? Spare::kZero : SpareOf(op, slot, budget);
}

}  // namespace

// These kernels multiply the spare channels by zero to be rid of them.
bool SpareChannelsNan(const OpView& op) {
  const bool sums_channels = op.Is(kBatchMatmul, kConv2D, kFullyConnected, kTransposeConv) ||
                             (op.Is(kSum, kMean, kReduceMax, kReduceMin, kReduceProd) &&
                              Channels(op.shape(0)) > 1 && op.NamesLastAxis());
  return sums_channels && SpareOfInput(op, op.DataSlot()) == Spare::kNonFinite;
}

// Where channels stay in their groups of four, PAD copies whole groups.
bool SpareChannelsPadded(const OpView& op) {
  if (!op.Is(kPad, kPadv2) || Channels(op.shape(0)) % 4 == 0) return false;
  const std::optional<ir::Dims> paddings = op.Ints(1);
  if (!paddings || paddings->size() < 2) return false;
  if (paddings->back() == 0 || (*paddings)[paddings->size() - 2] % 4 != 0) return false;
  return op.FirstNumber(2) != 0 || SpareOfInput(op, 0) != Spare::kZero;
}

}  // namespace litefit::targets::hazards
