// Where the TFLite GPU delegate gives up or goes wrong. Each predicate is named after its rule.

#include "core/targets/checks.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

// How many ops of one arm of a diamond a rule looks back over.
constexpr int kMaxArm = 6;
constexpr int64_t kMostShortRows = 256;

bool ScalarTensor(const OpView& op) {
  return op.AnyTensor([](const Tensor& t) { return !t.constant && t.stored_shape.empty(); });
}

bool UnscaledInt8(const OpView& op) {
  return op.AnyTensor([](const Tensor& t) {
    return !t.constant && (t.type == Type::kI8 || t.type == Type::kU8) &&
           (t.quantization == nullptr || !t.quantization->per_tensor());
  });
}

bool PackedWeights(const OpView& op) {
  return op.AnyTensor([](const Tensor& t) { return t.constant && BitWidth(t.type) < 8; });
}

bool BlockwiseWeights(const OpView& op) {
  return !PackedWeights(op) && op.AnyTensor(hazards::IsBlockwise);
}

bool MissingKernel(const OpView& op) {
  return op.Is(kFloor, kFloorDiv, kFloorMod) || (op.Is(kTranspose) && op.rank(0) == 1) ||
         op.Option(opt::kActivation) == ir::Activation::kSignBit;
}

bool SelectConstantRank(const OpView& op) {
  const auto readable = [&](int slot, int min_rank) {
    return !op.constant(slot) || op.rank(slot) >= min_rank || ElementCount(op.shape(slot)) == 1;
  };
  return op.constant(0) || !readable(1, 4) || !readable(2, FirstDim(op.shape(2)) == 1 ? 3 : 4);
}

bool ConstantRank(const OpView& op) {
  if (const int slot = ConstantSlot(op); slot >= 0) {
    return ConstantLayout(op.shape(slot))[kBatch] > 1;
  }
  if (op.Is(kBatchMatmul)) return op.constant(1) && op.rank(1) != 2;
  if (op.Is(kPrelu)) return op.constant(1) && !checks::AlphaFits(op);
  if (op.Is(kSelect, kSelectV2)) return SelectConstantRank(op);
  return op.Is(kConcatenation, kPack, kDequantize, kDensify) &&
         op.AnyTensor([](const Tensor& t) { return t.constant && ir::Rank(t.stored_shape) != 4; });
}

// A second operand is read at the kernel's own batch index. A kernel has none if its result has no
// batch, or if an ADD was appended to the kernel of an operand that has none.
bool BroadcastBatch(const OpView& op) {
  if (op.RuntimeInputs() != 2) return false;
  const int first = FirstOperand(op);
  if (FirstDim(op.shape(1 - first)) == 1) return false;
  if (FirstDim(op.out_shape()) == 1) return op.Is(kAdd) || IsLinkable(op);
  return op.Is(kAdd) && FirstDim(op.shape(first)) == 1 && op.GpuProducer(first);
}

bool BroadcastLayout(const OpView& op) {
  const auto lines_up = [&](int slot) {
    const DimSpan shape = op.shape(slot);
    return LinesUp(op.constant(slot) ? ConstantLayout(shape) : RuntimeLayout(shape), shape,
                   op.out_shape());
  };
  return (!lines_up(0) || !lines_up(1)) && !BroadcastBatch(op);
}

bool AddExpandsFirstOperand(const OpView& op) {
  if (BroadcastBatch(op) || BroadcastLayout(op)) return false;
  Bhwc first = RuntimeLayout(op.shape(FirstOperand(op)));
  const Bhwc result = RuntimeLayout(op.out_shape());
  first[kBatch] = result[kBatch];
  return first != result;
}

bool FullyConnectedReshapes(const OpView& op) {
  return op.Is(kFullyConnected) &&
         (hazards::LastAxisMisplaced(op) || (op.constant(1) && hazards::RegroupsRows(op)));
}

bool LastAxisMisplaced(const OpView& op) {
  return hazards::LastAxisMisplaced(op) && !FullyConnectedReshapes(op);
}

bool GatherConstantTable(const OpView& op) { return op.constant(0); }

bool GatherLastAxis(const OpView& op) {
  return !op.constant(1) && op.rank(0) > 1 && FirstDim(op.shape(1)) % 4 != 0 &&
         NormalAxis(op.Option(opt::kAxis), op.rank(0)) == op.rank(0) - 1;
}

bool MatmulAdjoint(const OpView& op) { return op.Option(opt::kAdjX) || op.Option(opt::kAdjY); }

// The rows of a runtime matrix of rank 2 lie in the batch.
bool MatmulBroadcast(const OpView& op) {
  return !op.constant(1) && (op.rank(0) < 3 || op.rank(1) < 3 || hazards::BroadcastsMatrices(op));
}

// Unlike the other reductions, MEAN is not followed by a reshape to its result's layout.
bool MeanLayout(const OpView& op) {
  const auto is_first = [&](int64_t axis) { return NormalAxis(axis, op.rank(0)).value_or(0) == 0; };
  return hazards::MeanMovesAxes(op) ||
         (FirstDim(op.shape(0)) > 1 && std::ranges::any_of(op.Ints(1).value_or(Dims()), is_first));
}

bool OneHotIndices(const OpView& op) { return ElementCount(op.shape(0)) != FirstDim(op.shape(0)); }

// At rank 3, STRIDED_SLICE applies the bounds of the first axis to a height of 1.
bool SliceBoundsMisread(const OpView& op) {
  Dims extents(op.shape(0).begin(), op.shape(0).end());
  Dims result(op.out_shape().begin(), op.out_shape().end());
  if (op.Is(kStridedSlice) && extents.size() == 3 && result.size() == 3) {
    if (extents[0] != result[0]) return true;
    extents[0] = result[0] = 1;
  }
  return !checks::SliceFits(op, extents, result);
}

bool RepeatedOperand(const OpView& op) { return fusion::ReadsTwice(op, /*keeps_reshapes=*/false); }

bool SplitConcatOrder(const OpView& op) {
  const std::optional<OpView> split = fusion::FeedingSplit(op);
  return split && (fusion::Rearranges(op, *split) || split->LeavesGpu());
}

// This runtime also fuses any two elementwise ops that have one runtime operand each.
bool OutputFusedAway(const OpView& op) {
  if (!op.HasSeveralUses()) return false;
  if (fusion::OutputFusedAway(op)) return true;
  if (!IsSimpleElementwise(op) && !fusion::HasActivation(op)) return false;
  const std::optional<OpView> next = fusion::Successor(op);
  return next && IsSimpleElementwise(*next) && op.LeavesGpu();
}

// t = f(a), and then an op on t and either a or g(a).
bool OutputInsideDiamond(const OpView& op) {
  if (!IsSimpleElementwise(op) || !op.HasSeveralUses()) return false;
  const std::optional<OpView> next = fusion::Successor(op);
  const std::optional<OpView> top = fusion::Writer(op, FirstOperand(op));
  if (!top || !next || !IsBinary(*next) || next->RuntimeInputs() != 2 || !op.LeavesGpu())
    return false;
  std::optional<OpView> arm =
      fusion::Writer(*next, fusion::SourceOf(*next, 0).tensor() == op.op().output() ? 1 : 0);
  // Each arm, and the top, may be a chain that was fused first.
  for (int step = 0; arm && step < kMaxArm; ++step) {
    std::optional<OpView> above = top;
    for (int up = 0; above && up < kMaxArm; ++up) {
      if (above->id() == arm->id()) return true;
      above =
          IsSimpleElementwise(*above) ? fusion::Writer(*above, FirstOperand(*above)) : std::nullopt;
    }
    arm = IsSimpleElementwise(*arm) ? fusion::Writer(*arm, FirstOperand(*arm)) : std::nullopt;
  }
  return false;
}

// A product with a constant right side is a convolution here.
bool PadMergedIntoProduct(const OpView& op) {
  if (op.FirstNumber(2) == 0 || KeepsLayout(op)) return false;
  const std::optional<OpView> next = fusion::Successor(op);
  return next && next->Is(kBatchMatmul) && fusion::PadsFor(op, *next);
}

bool CumsumInFp16(const OpView& op) { return op.settings().fp16; }

bool HasMultiplier(const OpView& op) { return op.Option(opt::kDepthMultiplier) > 1; }

bool DepthwiseMultiplier(const OpView& op) {
  return HasMultiplier(op) && op.constant(1) && LastDim(op.shape(0)) > 1;
}

bool RuntimeDepthwiseWeights(const OpView& op) { return HasMultiplier(op) && !op.constant(1); }

// With few rows, SOFTMAX gets a kernel that shares each row among many threads.
bool IsShortSoftmax(const OpView& op) {
  const Bhwc layout = RuntimeLayout(op.shape(0));
  return op.Is(kSoftmax) &&
         ir::Times(layout[1], layout[2]) <= std::min(layout[kChannels], kMostShortRows);
}

bool InfiniteMaximum(const OpView& op) {
  return (IsShortSoftmax(op) || (op.Is(kReduceMax) && op.RunsAlongChannels())) &&
         LastDim(op.shape(0)) > 1 && hazards::ReadsMinusInfinity(op);
}

bool SpareChannelsInMaximum(const OpView& op) {
  return (IsShortSoftmax(op) || (op.Is(kReduceMax, kReduceMin) && op.RunsAlongChannels())) &&
         !hazards::SpareChannels(op, 0).is_finite();
}

template <hazards::LowLogits kCase>
bool SoftmaxLowLogits(const OpView& op) {
  return IsShortSoftmax(op) && RuntimeLayout(op.shape(0))[kChannels] > 1 &&
         hazards::LogitsBelowSpare(op) == kCase && !SpareChannelsInMaximum(op) &&
         !InfiniteMaximum(op);
}

// A product multiplies the shares of the spare channels by zero.
bool SpareSharesUnproven(const OpView& op) {
  const auto sums_shares = [](const OpView& reader) {
    return reader.Is(kBatchMatmul, kConv2D, kFullyConnected);
  };
  return op.runtime().softmax_leaves_spare && std::ranges::any_of(op.GpuReaders(), sums_shares) &&
         hazards::SpareSharesOverflow(op, hazards::SpareChannels(op, 0)) ==
             hazards::LowLogits::kUnproven;
}

bool SelectNarrowCondition(const OpView& op) {
  const int64_t channels = RuntimeLayout(op.out_shape())[kChannels];
  return channels > 1 && channels <= 4 && RuntimeLayout(op.shape(0))[kChannels] == 1 &&
         ElementCount(op.shape(0)) > 1;
}

bool ThinTransposeConv(const OpView& op) {
  if (op.rank(1) != 4 || op.rank(2) != 4 || op.out_shape().size() != 4) return false;
  const int64_t height = op.Option(opt::kStrideH);
  const int64_t width = op.Option(opt::kStrideW);
  return op.shape(1)[0] <= 4 && op.shape(1)[1] == height && op.shape(1)[2] == width &&
         (op.out_shape()[1] > ir::Times(op.shape(2)[1], height) ||
          op.out_shape()[2] > ir::Times(op.shape(2)[2], width));
}

// Elementwise ops from one such tensor to another are right, since the two errors cancel.
bool CancelsMiscopy(const OpView& op) {
  return IsSimpleElementwise(op) && op.in(FirstOperand(op)).type == op.out().type &&
         !op.GpuProducer(FirstOperand(op)) && op.GpuReaders().empty() &&
         (!IsBinary(op) || ConstantSlot(op) < 0 || ElementCount(op.shape(ConstantSlot(op))) == 1);
}

bool MiscopiedTensor(const OpView& op) {
  bool crosses = false;
  for (int slot = 0; slot < op.input_count(); ++slot) {
    crosses |= op.has(slot) && !op.constant(slot) && ClassicMiscopies(op.in(slot)) &&
               !(op.IsPlaced() ? op.GpuProducer(slot) : op.Producer(slot));
  }
  for (int slot = 0; slot < op.output_count(); ++slot)
    crosses |= ClassicMiscopies(op.out(slot)) && op.SurelyLeavesGpu(slot);
  return crosses && !CancelsMiscopy(op);
}

constexpr Hazard kHazards[] = {
    {rules::kAddExpandsFirstOperand, AddExpandsFirstOperand, AnyOf<kAdd>},
    {rules::kBlockwiseWeights, BlockwiseWeights, hazards::ReadsWeights},
    {rules::kBroadcastBatch, BroadcastBatch, IsBinaryCode},
    {rules::kBroadcastLayout, BroadcastLayout, IsBinaryCode},
    {rules::kConcatWithoutBatch, fusion::SingleConcat, AnyOf<kConcatenation>},
    {rules::kConstantRank, ConstantRank},
    {rules::kConstantType, PackedWeights, hazards::ReadsWeights},
    {rules::kCumsumInFp16, CumsumInFp16, AnyOf<kCumsum>},
    {rules::kDepthwiseMultiplier, DepthwiseMultiplier, AnyOf<kDepthwiseConv2D>},
    {rules::kFullyConnectedReshapes, FullyConnectedReshapes, AnyOf<kFullyConnected>},
    {rules::kGatherConstantTable, GatherConstantTable, AnyOf<kGather>},
    {rules::kGatherLastAxis, GatherLastAxis, AnyOf<kGather>},
    {rules::kInfiniteMaximum, InfiniteMaximum, AnyOf<kSoftmax, kReduceMax>},
    {rules::kLastAxisMisplaced, LastAxisMisplaced, AnyOf<kSoftmax, kFullyConnected>},
    {rules::kMatmulAdjoint, MatmulAdjoint, AnyOf<kBatchMatmul>},
    {rules::kMatmulBroadcast, MatmulBroadcast, AnyOf<kBatchMatmul>},
    {rules::kMeanLayout, MeanLayout, AnyOf<kMean>},
    {rules::kMiscopiedTensor, MiscopiedTensor},
    {rules::kMissingKernel, MissingKernel},
    {rules::kOneHotIndices, OneHotIndices, AnyOf<kOneHot>},
    {rules::kOutputFusedAway, OutputFusedAway},
    {rules::kOutputFusedAway, OutputInsideDiamond},
    {rules::kPadMerged, PadMergedIntoProduct, AnyOf<kPadv2>},
    {rules::kPadValueInfinite, hazards::PadValueInfinite, AnyOf<kPadv2>},
    {rules::kRepeatedOperand, RepeatedOperand},
    {rules::kRuntimeWeights, RuntimeDepthwiseWeights, AnyOf<kDepthwiseConv2D>},
    {rules::kScalarTensor, ScalarTensor},
    {rules::kSelectNarrowCondition, SelectNarrowCondition, AnyOf<kSelect, kSelectV2>},
    {rules::kSliceBoundsMisread, SliceBoundsMisread, AnyOf<kSlice, kStridedSlice>},
    {rules::kSoftmaxLowLogits, SoftmaxLowLogits<hazards::LowLogits::kKnown>, AnyOf<kSoftmax>},
    {rules::kSoftmaxUnproven, SoftmaxLowLogits<hazards::LowLogits::kUnproven>, AnyOf<kSoftmax>},
    {rules::kSoftmaxUnproven, SpareSharesUnproven, AnyOf<kSoftmax>},
    {rules::kSpareChannelsNan, SpareChannelsInMaximum, AnyOf<kSoftmax, kReduceMax, kReduceMin>},
    {rules::kSplitConcatOrder, SplitConcatOrder, AnyOf<kConcatenation, kPack>},
    {rules::kThinTransposeConv, ThinTransposeConv, AnyOf<kTransposeConv>},
    {rules::kUnscaledInt8, UnscaledInt8},
};

}  // namespace

// Such a texture is copied raw, though it keeps the batch innermost.
bool ClassicMiscopies(const Tensor& tensor) {
  const Bhwc layout = RuntimeLayout(tensor.stored_shape);
  return layout[kBatch] > 1 && layout[kChannels] <= 2 && ir::Times(layout[1], layout[2]) > 1;
}

absl::Span<const Hazard> ClassicHazards() { return kHazards; }

}  // namespace litefit::targets
