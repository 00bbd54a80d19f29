#include "core/targets/fusion.h"

#include <algorithm>
#include <tuple>

#include "absl/container/inlined_vector.h"
#include "core/targets/elementwise.h"
#include "core/targets/layout.h"
#include "core/targets/runtime.h"

namespace litefit::targets::fusion {
namespace {

// How many ops that do nothing a rule looks through: more than leave-to-cpu puts in a row.
constexpr int kMaxIdleOps = 80;

// A padding value at or below this stands for minus infinity.
constexpr double kLowestHalf = -65504;

bool IsIdle(const OpView& op) {
  // The runtimes read an op with a single part as a reshape.
  const bool one_part = op.Is(kPack) ? op.input_count() == 1 : op.output_count() == 1;
  const bool reshapes = op.Is(kReshape, kSlice, kStridedSlice, kPack, kUnpack);
  const bool does_nothing = (op.Is(kSplit, kSplitV) || (reshapes && KeepsLayout(op))) && one_part;
  return does_nothing && op.OnGpu() && !op.LeavesGpu();
}

bool IsInnerReshape(const OpView& op) { return op.Is(kReshape) && op.OnGpu() && !op.LeavesGpu(); }

// The first op of a run that ends in `last` and does nothing: the op itself if it is idle, or a
// reshape that later ones undo, where the runtime merges reshapes.
std::optional<OpView> IdleRunTo(const OpView& last) {
  if (IsIdle(last)) return last;
  if (!last.runtime().merges_reshapes || !IsInnerReshape(last)) return std::nullopt;
  std::optional<OpView> first = last.Producer(0);
  for (int step = 0;
       step < kMaxIdleOps && first && IsInnerReshape(*first) && !first->HasSeveralUses(); ++step) {
    if (RuntimeLayout(first->shape(0)) == RuntimeLayout(last.out_shape())) return first;
    first = first->Producer(0);
  }
  return std::nullopt;
}

// The last op of such a run that starts with `first`.
std::optional<OpView> IdleRunFrom(const OpView& first) {
  if (IsIdle(first)) return first;
  std::optional<OpView> last = first;
  for (int step = 0;
       step < kMaxIdleOps && first.runtime().merges_reshapes && last && IsInnerReshape(*last);
       ++step) {
    if (RuntimeLayout(first.shape(0)) == RuntimeLayout(last->out_shape())) return last;
    last = last->SoleGpuConsumer();
  }
  return std::nullopt;
}

bool IsFloatZeros(const Tensor& tensor) {
  // The start of a table of weights tells, and the rest may not be at hand.
  constexpr size_t kStartBytes = 16 << 10;
  const auto is_zeros = [](const Buffer& bytes) {
    return bytes.view().find_first_not_of('\0') == absl::string_view::npos;
  };
  return tensor.constant && !tensor.external && IsFloat(tensor.type) &&
         is_zeros(tensor.data.Slice(0, kStartBytes)) && is_zeros(tensor.data);
}

// Whether the op does nothing, and is dropped by having the op before it write its result.
bool IsDropped(const OpView& op) {
  if (op.Is(kConcatenation)) return op.input_count() == 1;
  if (op.Is(kResizeBilinear, kResizeNearestNeighbor)) return KeepsLayout(op);
  return op.Is(kSlice, kStridedSlice) && KeepsLayout(op) && op.LeavesGpu();
}

// Whether there is an op before it that can do that.
bool HasStandIn(const OpView& op) {
  const std::optional<OpView> producer = op.GpuProducer(0);
  return producer && producer->RuntimeInputs() > 0 && producer->SoleGpuConsumer();
}

// Whether it is dropped so, and its result stays on the GPU.
bool IsAbsorbed(const OpView& op) {
  return IsDropped(op) && op.OnGpu() && !op.LeavesGpu() && HasStandIn(op);
}

bool TakesPadding(const OpView& op) {
  return op.Is(kConv2D, kDepthwiseConv2D, kMaxPool2D, kAveragePool2D, kFullyConnected);
}

// Whether some window of a pool lies wholly in the padding that `pad` adds.
bool HasEmptyWindow(const OpView& pad, const OpView& pool) {
  const std::optional<Dims> amounts = pad.Is(kConcatenation) ? std::nullopt : pad.Ints(1);
  if (pad.out_shape().size() != 4 || pad.rank(pad.constant(0) ? 1 : 0) != 4 ||
      (amounts && amounts->size() != 8))
    return false;
  const auto is_empty = [&](int axis, int64_t window) {
    const int64_t added = pad.out_shape()[axis] - pad.shape(pad.constant(0) ? 1 : 0)[axis];
    const int64_t widest =
        amounts ? std::max((*amounts)[2 * axis], (*amounts)[2 * axis + 1]) : added;
    const bool same = pool.Option(opt::kPadding) == opt::Padding::kSame;
    return widest > 0 && widest + (same ? window / 2 : 0) >= window;
  };
  return is_empty(1, pool.Option(opt::kFilterHeight)) ||
         is_empty(2, pool.Option(opt::kFilterWidth));
}

// Whether the two become one op, with no tensor between them.
bool Merges(const OpView& op, const OpView& next) {
  if (IsDropped(next)) return true;
  if (HasActivation(op)) return false;
  return (TakesPadding(next) && PadsFor(op, next)) || PadsForAdd(op, next) ||
         MergesIntoWriter(next) || (IsChannelwise(op) && HasConstantWeights(next));
}

}  // namespace

bool IsNonNegative(const OpView& reader, int slot) {
  const std::optional<OpView> op = reader.Producer(slot);
  if (!op) return false;
  const ir::Activation activation = op->Option(opt::kActivation);
  return activation == ir::Activation::kRelu || activation == ir::Activation::kRelu6 ||
         op->Is(kRelu, kRelu6, kRelu0To1, kAbs, kExp, kLogistic, kSoftmax, kSqrt, kSquare);
}

Source SourceOf(const OpView& op, int slot) {
  Source source = {op, slot};
  for (int step = 0; step < kMaxIdleOps; ++step) {
    const std::optional<OpView> producer = source.reader.Producer(source.slot);
    if (!producer) break;
    const std::optional<OpView> idle = IsAbsorbed(*producer) ? producer : IdleRunTo(*producer);
    if (!idle) break;
    source = {*idle, idle->DataSlot(), source.behind_slice || idle->Is(kSlice, kStridedSlice)};
  }
  return source;
}

std::optional<OpView> Writer(const OpView& op, int slot) {
  const Source source = SourceOf(op, slot);
  return source.reader.GpuProducer(source.slot);
}

bool HasConstantWeights(const OpView& op) {
  if (op.Is(kBatchMatmul) && op.rank(1) != 2) return false;
  return op.Is(kConv2D, kDepthwiseConv2D, kFullyConnected, kTransposeConv, kBatchMatmul) &&
         op.RuntimeInputs() == 1;
}

// A tensor added to itself becomes a product with 2.
bool IsChannelwise(const OpView& op) {
  if (op.Is(kAdd, kAddN) && op.op().input(0) == op.op().input(1)) return true;
  const int slot = ConstantSlot(op);
  return slot >= 0 && op.Is(kAdd, kAddN, kMul) &&
         ElementCount(op.shape(slot)) == LastDim(op.shape(slot));
}

bool MergesIntoWriter(const OpView& op) {
  if (!IsChannelwise(op)) return false;
  // The ops before it may have gone into the weights already.
  std::optional<OpView> writer = op;
  for (int step = 0; step < kMaxIdleOps; ++step) {
    const OpView reader = *writer;
    writer = Writer(reader, FirstOperand(reader));
    if (!writer || HasActivation(*writer)) return false;
    const std::optional<OpView> next = Successor(*writer);
    if (!next || next->id() != reader.id()) return false;
    if (!IsChannelwise(*writer)) return HasConstantWeights(*writer);
  }
  return false;
}

bool PadsFor(const OpView& op, const OpView& next) {
  const std::optional<Pad> pad = AsPad(op);
  return pad && pad->channels_before == 0 && pad->channels_after == 0 && op.rank(0) == 4 &&
         FirstDim(op.shape(0)) == FirstDim(op.out_shape()) && next.RuntimeInputs() == 1;
}

std::optional<OpView> Successor(const OpView& op) {
  std::optional<OpView> next = op.SoleGpuConsumer();
  for (int step = 0; step < kMaxIdleOps && next; ++step) {
    const std::optional<OpView> idle = IdleRunFrom(*next);
    if (!idle) break;
    next = idle->SoleGpuConsumer();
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
  if (op.Is(kPack) && !PartsKeepLayout(op.out_shape(), op.shape(0), op.Option(opt::kAxis))) {
    return std::nullopt;
  }
  if (split->Is(kUnpack) &&
      !PartsKeepLayout(split->shape(0), op.shape(0), split->Option(opt::kAxis))) {
    return std::nullopt;
  }
  return split->OnGpu() && split->SoleGpuConsumer() ? split : std::nullopt;
}

bool Rearranges(const OpView& op, const OpView& split) {
  return op.op().inputs != split.op().outputs ||
         RuntimeLayout(op.out_shape()) != RuntimeLayout(split.shape(split.DataSlot()));
}

std::optional<Pad> AsPad(const OpView& op) {
  if (op.Is(kPad, kPadv2)) {
    const std::optional<Dims> amounts = op.Ints(1);
    if (!amounts || amounts->size() < 2) return std::nullopt;
    return Pad{0, op.FirstNumber(2), (*amounts)[amounts->size() - 2], amounts->back()};
  }
  if (!op.Is(kConcatenation) || op.input_count() != 2) return std::nullopt;
  if (FirstDim(op.shape(0)) != FirstDim(op.out_shape())) return std::nullopt;
  const auto added = [&](int slot) { return LastDim(op.out_shape()) - LastDim(op.shape(slot)); };
  if (IsFloatZeros(op.in(0))) return Pad{.data_slot = 1, .channels_before = added(1)};
  if (IsFloatZeros(op.in(1))) return Pad{.data_slot = 0, .channels_after = added(0)};
  return std::nullopt;
}

bool HasActivation(const OpView& op) {
  return op.Option(opt::kActivation) != ir::Activation::kNone;
}

bool Vanishes(const OpView& op) {
  if (IsIdle(op) || (IsDropped(op) && HasStandIn(op)) || MergesIntoWriter(op)) return true;
  if (!op.Is(kPad, kPadv2, kMul, kAdd) || HasActivation(op)) return false;
  const std::optional<OpView> next = Successor(op);
  if (!next) return false;
  if (op.Is(kPad, kPadv2))
    return (TakesPadding(*next) && PadsFor(op, *next)) || PadsForAdd(op, *next);
  // An offset would not reach the zeros of a padding.
  const bool pads = !next->Is(kFullyConnected) && op.Is(kAdd);
  return IsChannelwise(op) && HasConstantWeights(*next) && !pads;
}

// The op before it loses one result, and gets the dropped op's as its last.
bool IdleOpDropped(const OpView& op) {
  if (!IsDropped(op)) return false;
  const std::optional<OpView> producer = Writer(op, 0);
  if (!producer || producer->output_count() < 2) return false;
  const TensorId input = SourceOf(op, 0).tensor();
  const bool alone = op.Is(kSlice, kStridedSlice) ? op.graph().consumers(input).size() == 1
                                                  : producer->SoleGpuConsumer().has_value();
  return alone && (producer->op().outputs.back() != input || op.graph().IsOutput(input));
}

bool PadsForAdd(const OpView& op, const OpView& next) {
  const std::optional<Pad> pad = next.Is(kAdd, kAddN) ? AsPad(op) : std::nullopt;
  if (!pad || next.RuntimeInputs() < 2 || pad->fill != 0 || pad->channels_after == 0) return false;
  Bhwc padded = RuntimeLayout(op.shape(pad->data_slot));
  const bool has_whole_groups = padded[kChannels] % 4 == 0;
  padded[kChannels] += pad->channels_after;
  return has_whole_groups && padded == RuntimeLayout(op.out_shape());
}

bool OutputFusedAway(const OpView& op) {
  if (op.output_count() != 1 || !op.HasSeveralUses()) return false;
  const std::optional<OpView> next = Successor(op);
  return next && Merges(op, *next) && op.LeavesGpu();
}

// A convolution pads with zeros. A pool leaves its padding out. One operand of an ADD must have all
// the channels.
bool PadMerged(const OpView& op) {
  const std::optional<Pad> pad = AsPad(op);
  if (!pad || KeepsLayout(op)) return false;
  const std::optional<OpView> next = Successor(op);
  if (next && PadsForAdd(op, *next)) {
    const std::optional<OpView> first = Writer(*next, 0);
    const bool both = first && first->id() != op.id() && PadsForAdd(*first, *next);
    return both || next->shape(0) != next->shape(1);
  }
  if (!next || !TakesPadding(*next) || !PadsFor(op, *next)) return false;
  if (!next->Is(kMaxPool2D)) return next->Is(kAveragePool2D) || pad->fill != 0;
  const bool non_negative = IsNonNegative(op, pad->data_slot);
  return pad->fill > (non_negative ? 0 : kLowestHalf) || HasEmptyWindow(op, *next);
}

// ADD, MUL and CONCATENATION provide for a repeat that is in the file, but not for one that comes
// about when an op is dropped.
bool ReadsTwice(const OpView& op, bool keeps_reshapes) {
  if (op.RuntimeInputs() < 2) return false;
  if (op.Is(kPack) && !PartsKeepLayout(op.out_shape(), op.shape(0), op.Option(opt::kAxis)))
    return false;
  if (IsBinary(op) && op.rank(0) != op.rank(1) && FirstDim(op.shape(0)) > 1) return false;
  // Each read is its source, the operand in the file, and whether a slice lies between.
  absl::InlinedVector<std::tuple<TensorId, TensorId, bool>, 4> reads;
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (!op.has(slot) || op.constant(slot)) continue;
    const Source source = SourceOf(op, slot);
    reads.emplace_back(source.tensor(), op.op().input(slot), source.behind_slice);
  }
  std::ranges::sort(reads);
  const auto clash = [&](const auto& first, const auto& second) {
    const auto& [source, operand, behind_slice] = first;
    const auto& [next_source, next_operand, next_behind_slice] = second;
    if (operand == next_operand) return !op.Is(kAdd, kAddN, kMul, kConcatenation);
    return source == next_source && (!keeps_reshapes || behind_slice || next_behind_slice);
  };
  return std::ranges::adjacent_find(reads, clash) != reads.end();
}

int LinkSlot(const OpView& op) {
  if (!op.Is(kAdd, kAddN, kMul) || op.RuntimeInputs() < 2 || op.shape(0) != op.shape(1)) {
    return FirstOperand(op);
  }
  const std::optional<OpView> left = Writer(op, 0);
  const std::optional<OpView> right = Writer(op, 1);
  return right && (!left || !right->Precedes(*left)) ? 1 : 0;
}

// Both kernels call their slope "alpha", and joining them renames one twice.
bool SlopesLinked(const OpView& op) {
  std::optional<OpView> link = Writer(op, 0);
  for (int step = 0; step < kMaxChain && link && IsLinkable(*link) && fusion::Successor(*link);
       ++step) {
    if (link->Is(kPrelu) && Writer(*link, 0)) return true;
    link = Writer(*link, LinkSlot(*link));
  }
  return false;
}

bool SingleConcat(const OpView& op) {
  return op.input_count() == 1 && FirstDim(op.shape(0)) == 1 && !HasStandIn(op);
}

}  // namespace litefit::targets::fusion
