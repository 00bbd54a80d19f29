#include "core/targets/spare_channels.h"

#include <algorithm>
#include <cstdint>

#include "core/ir/op_traits.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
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

// Whether the op moves or combines whole groups of four channels.
bool CarriesGroups(const OpView& op) {
  if (op.Is(kSlice, kStridedSlice)) return true;
  if (Channels(op.shape(op.DataSlot())) != Channels(op.out_shape())) return false;
  if (op.Is(kReshape)) return KeepsLayout(op);
  if (op.Is(kTranspose)) {
    const std::optional<ir::Dims> order = op.Ints(1);
    return order && LastDim(*order) == op.rank(0) - 1;
  }
  return op.Is(kAveragePool2D, kConcatenation, kDepthwiseConv2D, kGather, kMaxPool2D, kMean,
               kMirrorPad, kPad, kPadv2, kResizeBilinear, kResizeNearestNeighbor, kReverseV2,
               kSplit, kSplitV, kSum);
}

Spare SpareOf(const OpView& op, int slot, int& budget) {
  const std::optional<OpView> producer = --budget < 0 ? std::nullopt : op.GpuProducer(slot);
  if (!producer || !ir::IsFloat(producer->out().type)) return Spare::kZero;
  if (producer->Is(kSoftmax)) return Spare::kFinite;
  const bool clamps = fusion::HasActivation(*producer) ||
                      producer->Is(kMaxPool2D, kRelu, kRelu6, kReluN1To1, kTanh);
  Spare spare = Spare::kZero;
  if (IsBinary(*producer)) {
    spare = BinarySpare(*producer, budget);
  } else if (ir::IsUnaryElementwise(producer->code()) || CarriesGroups(*producer)) {
    spare = SpareOf(*producer, producer->DataSlot(), budget);
    for (int part = 1; producer->Is(kConcatenation) && part < producer->input_count(); ++part) {
      spare = std::max(spare, SpareOf(*producer, part, budget));
    }
  }
  if (spare == Spare::kFinite && producer->Is(kDepthwiseConv2D)) return Spare::kZero;
  if (spare != Spare::kZero) return clamps ? Spare::kFinite : spare;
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
  const bool sums_channels =
      op.Is(kBatchMatmul, kConv2D, kFullyConnected, kTransposeConv) ||
      (op.Is(kSum, kMean, kReduceProd) && Channels(op.shape(0)) > 1 && op.NamesLastAxis());
  return sums_channels && SpareOfInput(op, op.DataSlot()) == Spare::kNonFinite;
}

// Where channels stay in their groups of four, PAD copies whole groups.
bool SpareChannelsPadded(const OpView& op) {
  const std::optional<fusion::Pad> pad = fusion::AsPad(op);
  if (!pad || pad->channels_after == 0 || pad->channels_before % 4 != 0) return false;
  if (Channels(op.shape(pad->data_slot)) % 4 == 0) return false;
  return pad->fill != 0 || SpareOfInput(op, pad->data_slot) != Spare::kZero;
}

}  // namespace litefit::targets::hazards
