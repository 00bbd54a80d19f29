#include "core/targets/hazards.h"

#include <algorithm>
#include <cmath>

#include "core/analysis/range.h"
#include "core/ir/names.h"
#include "core/ops/traits.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/interpreter.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"

namespace litefit::targets::hazards {
namespace {

// Whether the op ends one of the usual ways to write a one-hot matrix.
bool MakesOneHot(const OpView& op) {
  if (op.Is(kOneHot)) return true;
  const std::optional<OpView> producer = op.Producer(0);
  if (!producer) return false;
  if (op.Is(kCast)) return producer->Is(kEqual);
  return op.Is(kRelu) && producer->Is(kSub) && producer->constant(0);
}

bool HasNonFinite(const Tensor& tensor) {
  const auto range = IsFloat(tensor.type) ? analysis::StoredInterval(tensor) : std::nullopt;
  return range && (range->nan || std::isinf(range->magnitude()));
}

bool MisplacesCondition(const OpView& op) {
  return !LinesUp(RuntimeLayout(op.shape(0)), op.shape(0), op.out_shape());
}

int64_t Matrices(DimSpan shape) {
  return shape.size() <= 2 ? 1 : ElementCount(shape.first(shape.size() - 2));
}

bool ConstantData(const OpView& op) {
  if (IsBinary(op)) return op.RuntimeInputs() == 0;
  if (op.Is(kPack) && op.input_count() > 1) return false;
  if (op.Is(kDynamicUpdateSlice) && op.constant(1)) return true;
  return op.constant(op.DataSlot()) && !op.Is(kConcatenation, kDensify, kDequantize, kGather,
                                              kEmbeddingLookup, kSelect, kSelectV2);
}

// The runtimes count the axis as if every tensor were aligned right, and do not wrap it.
bool CumsumOptions(const OpView& op) {
  if (op.Option(opt::kExclusive) || op.Option(opt::kReverse)) return true;
  const std::optional<Dims> axes = op.Ints(1);
  if (!axes || axes->size() != 1) return true;
  const std::optional<int> axis = NormalAxis(axes->front(), op.rank(0));
  const int64_t used = axes->front() + 4 - op.rank(0);
  const Bhwc layout = RuntimeLayout(op.shape(0));
  if (!axis || used < 0 || (used == kBatch && layout[kBatch] == 1)) return true;
  return used != GpuAxis(*axis, op.rank(0)) && (layout[used] > 1 || op.shape(0)[*axis] > 1);
}

bool EmptyTensor(const OpView& op) {
  return op.AnyTensor([](const Tensor& tensor) {
    return (!tensor.constant || tensor.lacks_buffer) && ElementCount(tensor.stored_shape) == 0;
  });
}

bool GatherBatchDims(const OpView& op) { return op.Option(opt::kBatchDims) != 0; }

// The CPU's kernel for quantised weights does apply it.
bool IgnoredActivation(const OpView& op) {
  const bool hybrid =
      op.Is(kFullyConnected) && op.in(0).type == Type::kF32 && op.in(1).quantization != nullptr;
  return op.Option(opt::kActivation) == ir::Activation::kTanh && !op.Is(kLstm, kTransposeConv) &&
         !hybrid;
}

bool LeakySlope(const OpView& op) {
  const double alpha = op.Option(opt::kAlpha);
  return alpha < 0 || alpha > 1;
}

bool PreluBatch(const OpView& op) {
  return FirstDim(op.shape(0)) > 1 && ElementCount(op.shape(1)) != LastDim(op.shape(1));
}

bool SliceBeginUnclamped(const OpView& op) {
  const Dims begins = op.Ints(1).value_or(Dims());
  for (int axis = 0; axis < std::min(ir::Rank(begins), op.rank(0)); ++axis) {
    if (begins[axis] < -op.shape(0)[axis] && (op.Option(opt::kBeginMask) >> axis & 1) == 0)
      return true;
  }
  return false;
}

bool TransposeConvActivation(const OpView& op) {
  const ir::Activation activation = op.Option(opt::kActivation);
  return activation != ir::Activation::kNone && activation < ir::Activation::kTanh;
}

bool OneHotAxis(const OpView& op) {
  return op.Option(opt::kAxis) != -1 && op.Option(opt::kAxis) != op.rank(0);
}

bool OneHotNonFinite(const OpView& op) {
  if (!op.constant(1)) return false;
  const std::optional<OpView> producer = op.Producer(0);
  return producer && MakesOneHot(*producer) && HasNonFinite(op.in(1));
}

bool PadFirstAxis(const OpView& op) {
  if (FirstDim(op.shape(0)) > 1) return op.rank(0) == 3;
  return FirstDim(op.out_shape()) > 1;
}

bool RuntimeWeights(const OpView& op) {
  if (op.Is(kPrelu)) return !op.constant(1);

  const int bias = op.Is(kTransposeConv) ? 3 : 2;
  return op.has(bias) && !op.constant(bias);
}

bool SelectConditionRank(const OpView& op) {
  return MisplacesCondition(op) && FirstDim(op.out_shape()) == 1;
}

bool SelectLayout(const OpView& op) { return MisplacesCondition(op) && !SelectConditionRank(op); }

bool TransposeConvPadding(const OpView& op) {
  if (op.Option(opt::kPadding) != opt::Padding::kSame) return false;
  const auto shifts = [&](int axis, int64_t stride) {
    const auto before = [&](DimSpan shape) {
      const int64_t covered = (RuntimeLayout(shape)[axis] - 1) % stride + 1;
      return std::max<int64_t>(RuntimeLayout(op.shape(1))[axis] - covered, 0) / 2;
    };
    return before(op.shape(2)) != before(op.out_shape());
  };
  return shifts(1, op.Option(opt::kStrideH)) || shifts(2, op.Option(opt::kStrideW));
}

constexpr Hazard kHazards[] = {
    {rules::kBroadcastLayout, SelectLayout, AnyOf<kSelect, kSelectV2>},
    {rules::kConstantData, ConstantData},
    {rules::kCorrelationFused, CorrelationFused, AnyOf<kConcatenation, kPack>},
    {rules::kCumsumOptions, CumsumOptions, AnyOf<kCumsum>},
    {rules::kEmptyTensor, EmptyTensor},
    {rules::kFp16Index, Fp16Index, MayHoldIndices},
    {rules::kGatherBatchDims, GatherBatchDims, AnyOf<kGather>},
    {rules::kGroupedScale, GroupedScale, AnyOf<kConv2D>},
    {rules::kIdleOpDropped, fusion::IdleOpDropped,
     AnyOf<kConcatenation, kResizeBilinear, kResizeNearestNeighbor, kSlice, kStridedSlice>},
    {rules::kIgnoredActivation, IgnoredActivation},
    {rules::kLeakySlope, LeakySlope, AnyOf<kLeakyRelu>},
    {rules::kMaxPoolFloor, MaxPoolFloor, AnyOf<kMaxPool2D>},
    {rules::kNanTest, NanTest, ops::IsComparison},
    {rules::kNormFarMean, NormFarMean, AnyOf<kMean>},
    {rules::kNormFlatRows, NormFlatRows, AnyOf<kMean>},
    {rules::kNormOtherInput, NormOtherInput, AnyOf<kMean>},
    {rules::kOneHotAxis, OneHotAxis, AnyOf<kOneHot>},
    {rules::kOneHotNonFinite, OneHotNonFinite, AnyOf<kFullyConnected, kBatchMatmul, kConv2D>},
    {rules::kOutputFusedAway, OutputInsideNorm, AnyOf<kMean, kSub, kSquare, kMul, kAdd, kRsqrt>},
    {rules::kPadFirstAxis, PadFirstAxis, AnyOf<kPad, kPadv2, kMirrorPad>},
    {rules::kPadMerged, fusion::PadMerged, AnyOf<kPad, kPadv2, kConcatenation>},
    {rules::kPadValue, PadValueRounded, AnyOf<kPadv2>},
    {rules::kPreluBatch, PreluBatch, AnyOf<kPrelu>},
    {rules::kRuntimeWeights, RuntimeWeights,
     AnyOf<kPrelu, kFullyConnected, kConv2D, kDepthwiseConv2D, kTransposeConv>},
    {rules::kSelectConditionRank, SelectConditionRank, AnyOf<kSelect, kSelectV2>},
    {rules::kSizeOnGpu, SizeOnGpu},
    {rules::kSliceBeginUnclamped, SliceBeginUnclamped, AnyOf<kStridedSlice>},
    {rules::kSpareChannelsNan, SpareChannelsNan,
     AnyOf<kConv2D, kFullyConnected, kTransposeConv, kBatchMatmul, kSum, kMean, kReduceProd>},
    {rules::kSpareChannelsPadded, SpareChannelsPadded, AnyOf<kPad, kPadv2, kConcatenation>},
    {rules::kSplitAdd, SplitAdd, AnyOf<kAdd, kAddN>},
    {rules::kTransposeConvActivation, TransposeConvActivation, AnyOf<kTransposeConv>},
    {rules::kTransposeConvPadding, TransposeConvPadding, AnyOf<kTransposeConv>},
    {rules::kWideningMerged, WideningMerged, AnyOf<kAdd, kAddN, kMul>},
};

}  // namespace

absl::Span<const Hazard> Shared() { return kHazards; }

bool MeanMovesAxes(const OpView& op) {
  Bhwc layout = RuntimeLayout(op.shape(0));
  for (const int64_t axis : op.Ints(1).value_or(Dims())) {
    const std::optional<int> normal = NormalAxis(axis, op.rank(0));
    if (!normal) return true;
    layout[GpuAxis(*normal, op.rank(0))] = 1;
  }
  return layout != RuntimeLayout(op.out_shape());
}

bool LastAxisMisplaced(const OpView& op) {
  const int64_t channels = RuntimeLayout(op.shape(0))[kChannels];
  if (op.Is(kSoftmax)) return channels != LastDim(op.shape(0));
  const int64_t width = LastDim(op.shape(1));
  // The stored size of a dynamic dimension may be stale, and then seldom makes whole rows.
  const bool makes_rows = width > 0 && ElementCount(op.shape(0)) % width == 0;
  return op.Is(kFullyConnected) && channels != width &&
         (op.rank(0) == 1 || LastDim(op.in(0).shape) != kUnknown || makes_rows);
}

bool ReadsWeights(OpCode code) {
  return AnyOf<kBatchMatmul, kConv2D, kDepthwiseConv2D, kDequantize, kEmbeddingLookup,
               kFullyConnected, kTransposeConv>(code);
}

bool RegroupsRows(const OpView& op) {
  Bhwc layout = RuntimeLayout(op.shape(0));
  layout[kChannels] = FirstDim(op.shape(1));
  return layout != RuntimeLayout(op.out_shape());
}

bool BroadcastsMatrices(const OpView& op) {
  const int64_t matrices = Matrices(op.out_shape());
  return Matrices(op.shape(0)) != matrices || Matrices(op.shape(1)) != matrices;
}

}  // namespace litefit::targets::hazards
