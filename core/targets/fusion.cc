#include "core/targets/fusion.h"

#include "core/ir/constant.h"
#include "core/targets/elementwise.h"
#include "core/targets/layout.h"

namespace litefit::targets::fusion {
namespace {

using enum ir::OpCode;

// How many reshapes that do nothing a rule looks through.
constexpr int kMaxIdleReshapes = 8;

// A padding value at or below this stands for minus infinity.
constexpr double kLowestHalf = -65504;

bool KeepsLayout(const OpView& op) {
  return RuntimeLayout(op.shape(0)) == RuntimeLayout(op.out_shape());
}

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

// Whether the two become one op, with no tensor between them.
bool Merges(const OpView& op, const OpView& next) {
  if (next.Is(kConcatenation)) return next.input_count() == 1;
  if (next.Is(kResizeBilinear, kResizeNearestNeighbor)) return KeepsLayout(next);
  if (next.Is(kSlice, kStridedSlice)) return KeepsLayout(next) && next.LeavesGpu();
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
  if (!op.Is(kConcatenation, kPack)) return std::nullopt;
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
  const ir::Tensor& fill = op.in(2);
  const bool readable = ir::HasPlainData(fill) && ir::IsNumeric(fill.type) && !fill.data.empty();
  const double value = readable ? ir::LoadNumber(fill.type, fill.data.data(), 0) : 0;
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

// The op before the slice gets the slice's result as a new last output.
bool SliceReordersOutputs(const OpView& op) {
  if (!op.Is(kSlice, kStridedSlice) || !KeepsLayout(op) || !op.LeavesGpu()) return false;
  const std::optional<OpView> producer = op.GpuProducer(0);
  return producer && producer->op().outputs.back() != op.op().input(0) &&
         op.graph().consumers(op.op().input(0)).size() == 1;
}

}  // namespace litefit::targets::fusion
