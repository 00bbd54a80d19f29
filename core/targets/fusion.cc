#include "core/targets/fusion.h"

#include "core/targets/elementwise.h"
#include "core/targets/layout.h"

namespace litefit::targets::fusion {
namespace {

using enum ir::OpCode;

// How many reshapes that do nothing a rule looks through.
constexpr int kMaxIdleReshapes = 8;

// A padding value at or below this stands for minus infinity.
constexpr double kLowestHalf = -65504;

bool HasConstantWeights(const OpView& op) {
  if (op.Is(kBatchMatmul) && op.rank(1) != 2) return false;
  return op.Is(kConv2D, kDepthwiseConv2D, kFullyConnected, kTransposeConv, kBatchMatmul) &&
         op.RuntimeInputs() == 1;
}

// An ADD or MUL by one value per channel, which can go into weights or a bias.
bool IsChannelwise(const OpView& op) {
  const int slot = ConstantSlot(op);
  return slot >= 0 && op.Is(kAdd, kMul) &&
         ir::ElementCount(op.shape(slot)) == LastDim(op.shape(slot));
}

// Whether the op pads only height and width, and `next` takes that into its own padding.
bool PadsFor(const OpView& op, const OpView& next) {
  return op.Is(kPad, kPadv2) && next.RuntimeInputs() == 1 &&
         next.Is(kConv2D, kDepthwiseConv2D, kMaxPool2D, kAveragePool2D, kFullyConnected) &&
         FirstDim(op.shape(0)) == FirstDim(op.out_shape()) &&
         LastDim(op.shape(0)) == LastDim(op.out_shape()) && op.rank(0) == 4;
}

bool IsNonNegative(const OpView& op) {
  const ir::Activation activation = ir::FusedActivation(op.op().attributes);
  return activation == ir::Activation::kRelu || activation == ir::Activation::kRelu6 ||
         op.Is(kRelu, kRelu6, kRelu0To1, kAbs, kExp, kLogistic, kSoftmax, kSqrt, kSquare);
}

// Whether the op does nothing, and is dropped by having the op before it write its result.
bool IsDropped(const OpView& op) {
  if (op.Is(kConcatenation)) return op.input_count() == 1;
  if (op.Is(kResizeBilinear, kResizeNearestNeighbor)) return KeepsLayout(op);
  return op.Is(kSlice, kStridedSlice) && KeepsLayout(op) && op.LeavesGpu();
}

// Whether the two become one op, with no tensor between them.
bool Merges(const OpView& op, const OpView& next) {
  if (IsDropped(next)) return true;
  if (HasActivation(op)) return false;
  return PadsFor(op, next) || (HasConstantWeights(op) && IsChannelwise(next)) ||
         (IsChannelwise(op) && HasConstantWeights(next));
}

}  // namespace

std::optional<OpView> Successor(const OpView& op) {
  std::optional<OpView> next = op.SoleGpuConsumer();
  for (int step = 0; step < kMaxIdleReshapes && next && next->Is(kReshape); ++step) {
    if (!KeepsLayout(*next) || next->LeavesGpu()) break;
    next = next->SoleGpuConsumer();
  }
  return next;
}

std::optional<OpView> FeedingSplit(const OpView& op) {
  if (!op.Is(kConcatenation, kPack) || op.input_count() < 2) return std::nullopt;
  const std::optional<OpView> split = op.Producer(0);
  if (!split || !split->Is(kSplit, kSplitV, kUnpack) || split->output_count() < 2) {
    return std::nullopt;
  }
  for (int slot = 1; slot < op.input_count(); ++slot) {
    const std::optional<OpView> producer = op.Producer(slot);
    if (!producer || producer->id() != split->id()) return std::nullopt;
  }
  if (op.Is(kPack) && !PartsKeepLayout(op.out_shape(), op.shape(0), op.Option("axis"))) {
    return std::nullopt;
  }
  if (split->Is(kUnpack) && !PartsKeepLayout(split->shape(0), op.shape(0), split->Option("axis"))) {
    return std::nullopt;
  }
  return split->OnGpu() && split->SoleGpuConsumer() ? split : std::nullopt;
}

bool Rearranges(const OpView& op, const OpView& split) {
  return op.op().inputs != split.op().outputs ||
         RuntimeLayout(op.out_shape()) != RuntimeLayout(split.shape(split.DataSlot()));
}

bool HasActivation(const OpView& op) {
  return ir::FusedActivation(op.op().attributes) != ir::Activation::kNone;
}

// The op before it loses one result, and gets the dropped op's as its last.
bool IdleOpDropped(const OpView& op) {
  if (!IsDropped(op)) return false;
  const std::optional<OpView> producer = op.GpuProducer(0);
  if (!producer || producer->output_count() < 2) return false;
  const ir::TensorId input = op.op().input(0);
  const bool alone = op.Is(kSlice, kStridedSlice) ? op.graph().consumers(input).size() == 1
                                                  : producer->SoleGpuConsumer().has_value();
  return alone && (producer->op().outputs.back() != input || op.graph().IsOutput(input));
}

bool OutputFusedAway(const OpView& op) {
  if (op.output_count() != 1) return false;
  const std::optional<OpView> next = Successor(op);
  return next && Merges(op, *next) && op.LeavesGpu();
}

// A convolution pads with zeros. A pool leaves its padding out.
bool PadMerged(const OpView& op) {
  if (!op.Is(kPad, kPadv2) || KeepsLayout(op)) return false;
  const std::optional<OpView> next = Successor(op);
  if (!next || !PadsFor(op, *next)) return false;
  const double value = op.FirstNumber(2);
  if (!next->Is(kMaxPool2D)) return next->Is(kAveragePool2D) || value != 0;
  const std::optional<OpView> producer = op.Producer(0);
  return value > (producer && IsNonNegative(*producer) ? 0 : kLowestHalf);
}

bool SingleConcat(const OpView& op) {
  if (!op.Is(kConcatenation) || op.input_count() != 1 || FirstDim(op.shape(0)) != 1) return false;
  const std::optional<OpView> producer = op.GpuProducer(0);
  const bool dropped = producer && producer->RuntimeInputs() > 0 && producer->SoleGpuConsumer();
  return !dropped;
}

}  // namespace litefit::targets::fusion
