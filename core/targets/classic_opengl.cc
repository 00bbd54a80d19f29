// How the delegate's OpenGL back end differs from its OpenCL one. The two share what they claim and
// how they merge ops, and no kernel. Each predicate is named after its rule.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/ops/reader.h"
#include "core/targets/checks.h"
#include "core/targets/elementwise.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"
#include "core/targets/shader_fusion.h"

namespace litefit::targets {
namespace {

constexpr int kHeight = 1;
constexpr int kWidth = 2;
// On llvmpipe. Phones have as many or more.
constexpr int kMaxBuffers = 16;
constexpr int64_t kMaxJoinedChannels = 4096;
// In pixels. On noise, a resize is then off by about 2%.
constexpr double kNoticeableShift = 0.008;
constexpr int64_t kMaxPlacesTried = 4096;
constexpr int kMaxMergedOps = 8;
constexpr double kLastDecimal = 1e-9;
// In elements: one sum for each 64 pixels must fit 32 KiB.
constexpr int64_t kLargestTiledMean = int64_t{1} << 19;

bool LacksShader(OpCode code) {
  return ops::IsComparison(code) ||
         AnyOf<kCast, kCumsum, kDequantize, kGather, kLogicalAnd, kOneHot, kReduceMax, kReduceMin,
               kReduceProd, kSelect, kSelectV2, kSign, kSplit, kSplitV, kSum, kTranspose, kUnpack>(
             code);
}

bool AveragesPixels(const OpView& op) {
  std::array<bool, 4> reduced = {};
  for (const int64_t axis : op.Ints(1).value_or(Dims()))
    reduced[GpuAxis(NormalAxis(axis, op.rank(0)).value_or(0), op.rank(0))] = true;
  return reduced == std::array{false, true, true, false};
}

// A constant operand is an op of its own, unless it is zeros that become padding.
bool JoinsAConstant(const OpView& op) {
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (op.constant(slot)) return op.RuntimeInputs() == 0 || !fusion::AsPad(op);
  }
  return false;
}

bool GroupedConvolution(const OpView& op) { return LastDim(op.shape(0)) != LastDim(op.shape(1)); }

// It has a shader of its own, which a layer over several pixels uses too.
bool IsPointwiseLayer(const OpView& op) {
  if (!op.Is(kConv2D)) return op.Is(kBatchMatmul, kFullyConnected);
  const Bhwc filter = RuntimeLayout(op.shape(1));
  return filter[kHeight] == 1 && filter[kWidth] == 1 && op.Option(opt::kStrideH) == 1 &&
         op.Option(opt::kStrideW) == 1;
}

// The delegate unpacks sparse weights as it reads the model, so they never become a tensor.
bool UnpacksWeights(const OpView& op) {
  const std::optional<OpView> before = op.Is(kDequantize) ? op.GpuProducer(0) : op;
  return before && before->Is(kDensify);
}

bool IsStored(const OpView& op, int slot) {
  const std::optional<OpView> maker = op.GpuProducer(slot);
  return op.constant(slot) || (maker && UnpacksWeights(*maker));
}

bool NoShader(const OpView& op) {
  if (op.Is(kSplit, kSplitV)) return op.output_count() > 1;
  if (UnpacksWeights(op)) return op.LeavesGpu();
  if (op.Is(kDequantize)) return op.constant(0);
  if (op.Is(kMean)) return !AveragesPixels(op);
  if (op.Is(kConcatenation, kPack)) return JoinsAConstant(op);
  if (op.Is(kMirrorPad, kPad, kPadv2)) return op.rank(0) == 3;
  if (op.Is(kConv2D) && GroupedConvolution(op) &&
      (!IsPointwiseLayer(op) || LastDim(op.shape(1)) % 4 != 0))
    return true;
  if (op.Is(kBatchMatmul, kConv2D, kDepthwiseConv2D, kFullyConnected)) return !IsStored(op, 1);
  if (op.Is(kTransposeConv)) return op.RuntimeInputs() > 1;
  if (op.Is(kResizeBilinear, kResizeNearestNeighbor)) {
    const Bhwc from = RuntimeLayout(op.shape(0));
    const Bhwc to = RuntimeLayout(op.out_shape());
    return from[kHeight] > to[kHeight] || from[kWidth] > to[kWidth];
  }
  return LacksShader(op.code());
}

bool BatchSizesDiffer(const OpView& op) {
  const int64_t batch = FirstDim(op.out_shape());
  const Tensor* weights = op.has(1) && IsStored(op, 1) ? &op.in(1) : nullptr;
  return op.AnyTensor([&](const Tensor& t) {
    return !t.constant && &t != weights && FirstDim(t.stored_shape) != batch;
  });
}

bool BatchAbove1(const OpView& op) {
  return FirstDim(op.out_shape()) > 1 && !UnpacksWeights(op) && !BatchSizesDiffer(op);
}

bool IsRow(const Bhwc& layout) { return layout[kHeight] == 1 && layout[kWidth] == 1; }

bool IsImage(const OpView& op, int slot) {
  return ElementCount(op.shape(slot)) != LastDim(op.shape(slot));
}

bool ShaderBroadcast(const OpView& op) {
  if (const int slot = ConstantSlot(op); slot >= 0)
    return !op.Is(kAdd, kAddN, kMul) && IsImage(op, slot);
  const Bhwc first = RuntimeLayout(op.shape(FirstOperand(op)));
  const Bhwc second = RuntimeLayout(op.shape(1 - FirstOperand(op)));
  if (!op.Is(kMul))
    return first != second && (!IsRow(second) || first[kChannels] != second[kChannels]);
  return std::ranges::any_of(std::array{kHeight, kWidth, kChannels}, [&](int axis) {
    return second[axis] != 1 && second[axis] != first[axis];
  });
}

bool BroadcastMisread(const OpView& op) {
  if (ShaderBroadcast(op)) return false;
  const Bhwc result = RuntimeLayout(op.out_shape());
  const int slot = ConstantSlot(op);
  if (slot < 0) {
    // A mean of the other operand is not fused, since the shader would read that twice.
    const auto is_fused = [&](int operand) {
      const std::optional<OpView> writer = shaders::FusedWriter(op, operand);
      if (!writer || !writer->Is(kMean)) return writer.has_value();
      return fusion::SourceOf(*writer, 0).tensor() != fusion::SourceOf(op, 1 - operand).tensor();
    };
    // It names its operands by number, and fusion numbers them anew.
    return !op.Is(kAdd, kAddN, kMul) && RuntimeLayout(op.shape(1)) != result &&
           (is_fused(0) || is_fused(1));
  }
  if (RuntimeLayout(op.shape(1 - slot)) != result) return true;
  const Bhwc image = ConstantLayout(op.shape(slot));
  return op.Is(kMul) && IsImage(op, slot) &&
         (image[kHeight] != result[kHeight] || image[kWidth] != result[kWidth]);
}

bool IsScalar(const OpView& op, int slot) {
  return slot >= 0 && op.constant(slot) && ElementCount(op.shape(slot)) == 1;
}

bool ScalarInfinite(const OpView& op) {
  return IsScalar(op, ConstantSlot(op)) && !std::isfinite(op.FirstNumber(ConstantSlot(op)));
}

// A factor needs its digits. Any other scalar only must not become 0.
bool ScalarRounded(const OpView& op) {
  if (!IsScalar(op, ConstantSlot(op)) || fusion::MergesIntoWriter(op)) return false;
  const double scalar = op.FirstNumber(ConstantSlot(op));
  const double error = std::abs(std::remainder(scalar, kLastDecimal));
  const double allowed = !op.Is(kMul, kDiv) ? 0.5 : op.settings().fp16 ? 1e-3 : 5e-5;
  return error > allowed * std::abs(scalar);
}

// It has one computed operand, and none of the shaders of ADD, MUL and PRELU.
bool IsPlainElementwise(const OpView& op) {
  if (!IsBinary(op)) return ops::IsUnaryElementwise(op.code());
  return ConstantSlot(op) >= 0 ? !op.Is(kAdd, kAddN, kMul) : op.op().input(0) == op.op().input(1);
}

bool ShaderRedeclares(const OpView& op) {
  std::optional<OpView> layer = fusion::Writer(op, 0);
  for (int step = 0; step < kMaxMergedOps && layer && fusion::MergesIntoWriter(*layer); ++step) {
    if (fusion::HasActivation(*layer) || !fusion::Successor(*layer)) return false;
    layer = fusion::Writer(*layer, 1 - ConstantSlot(*layer));
  }
  if (!layer || !IsPointwiseLayer(*layer) || fusion::HasActivation(*layer) ||
      !fusion::Successor(*layer))
    return false;
  // Of a layer that drops dimensions, the width is the input's.
  const bool is_even = RuntimeLayout(layer->shape(0))[kWidth] % 2 == 0;
  // Two elementwise ops are fused first, each in braces.
  const std::optional<OpView> next = fusion::Successor(op);
  return is_even && !(next && IsPlainElementwise(*next));
}

// Two parts in whole groups of four have a short shader of their own.
bool ShaderTooLong(const OpView& op) {
  const int64_t channels = RuntimeLayout(op.out_shape())[kChannels];
  const int64_t first = RuntimeLayout(op.shape(0))[kChannels];
  return channels > kMaxJoinedChannels && channels != first && !fusion::AsPad(op) &&
         (op.input_count() != 2 || channels % 4 != 0 || first % 4 != 0);
}

bool TiledMean(const OpView& op) {
  const Bhwc image = RuntimeLayout(op.shape(0));
  return AveragesPixels(op) && image[kHeight] % 8 == 0 && image[kWidth] % 8 == 0 &&
         image[kChannels] % 4 == 0 && (image[kHeight] != 64 || image[kWidth] != 64) &&
         ElementCount(op.shape(0)) <= kLargestTiledMean;
}

bool TooManyBuffers(const OpView& op) { return shaders::BoundBuffers(op) > kMaxBuffers; }

// What a shader makes for the one that it is fused into is never stored.
bool OutputFusedAway(const OpView& op) {
  if (!op.HasSeveralUses()) return false;
  return fusion::OutputFusedAway(op) ||
         ((shaders::FusesIntoReader(op) || shaders::FusesIntoRounding(op)) && op.LeavesGpu());
}

bool GeluApproximated(const OpView& op) {
  return !op.settings().fp16 && !op.Option(opt::kApproximate);
}

// The shader masks the spare channels by multiplying with 0.
bool SpareChannelsNan(const OpView& op) { return !hazards::SpareChannels(op, 0).is_finite(); }

template <hazards::LowLogits kCase>
bool SoftmaxLowLogits(const OpView& op) {
  return hazards::LogitsBelowSpare(op) == kCase;
}

// The root mean square of how far the shader's places along one axis are from the true ones.
double ShiftOfPlaces(const OpView& op, int64_t from, int64_t to) {
  const double corner = op.Option(opt::kAlignCorners) && to > 1 ? 1 : 0;
  const double scale = (static_cast<double>(from) - corner) / (static_cast<double>(to) - corner);
  const double centre = op.Option(opt::kHalfPixelCenters) ? 0.5 : 0;
  const auto place = [&](double pixel, Type type) {
    const auto held = [type](double value) { return ops::Represent(type, value).value_or(0); };
    const double scaled = held(held(held(pixel) + centre) * held(scale));
    return op.Is(kResizeBilinear) ? held(scaled - centre) : std::floor(held(scaled + corner / 2));
  };
  const int64_t tried = std::min(to, kMaxPlacesTried);
  double squares = 0;
  for (int64_t pixel = to - tried; pixel < to; ++pixel) {
    const auto at = static_cast<double>(pixel);
    squares += std::pow(place(at, Type::kF16) - place(at, Type::kF32), 2);
  }
  return std::sqrt(squares / static_cast<double>(tried));
}

bool ResizePlacesRound(const OpView& op) {
  const Bhwc from = RuntimeLayout(op.shape(0));
  const Bhwc to = RuntimeLayout(op.out_shape());
  return op.settings().fp16 &&
         std::hypot(ShiftOfPlaces(op, from[kHeight], to[kHeight]),
                    ShiftOfPlaces(op, from[kWidth], to[kWidth])) > kNoticeableShift;
}

bool SignBit(const OpView& op) { return op.Option(opt::kActivation) == ir::Activation::kSignBit; }

// Faults of OpenCL's kernels, and of how it chooses and fuses them.
constexpr const Rule* kDropped[] = {&rules::kAddExpandsFirstOperand, &rules::kBroadcastBatch,
                                    &rules::kCorrelationFused,       &rules::kCumsumInFp16,
                                    &rules::kDepthwiseMultiplier,    &rules::kInfiniteMaximum,
                                    &rules::kMaxPoolFloor,           &rules::kMiscopiedTensor,
                                    &rules::kMissingKernel,          &rules::kNormFarMean,
                                    &rules::kNormFlatRows,           &rules::kNormOtherInput,
                                    &rules::kOutputFusedAway,        &rules::kPadValue,
                                    &rules::kPadValueInfinite,       &rules::kSoftmaxLowLogits,
                                    &rules::kSoftmaxUnproven,        &rules::kSplitAdd,
                                    &rules::kThinTransposeConv};

constexpr Hazard kAdded[] = {
    {rules::kBatchAbove1, BatchAbove1},
    {rules::kBatchSizesDiffer, BatchSizesDiffer},
    {rules::kBroadcastMisread, BroadcastMisread, IsBinaryCode},
    {rules::kEdgeType, EdgeType},
    {rules::kGeluApproximated, GeluApproximated, AnyOf<kGelu>},
    {rules::kGroupedConvolution, GroupedConvolution, AnyOf<kConv2D>},
    {rules::kInfiniteMaximum, hazards::ReadsMinusInfinity, AnyOf<kSoftmax>},
    {rules::kLogOfZero, hazards::LogOfZero, AnyOf<kLog>},
    {rules::kNegativeBase, hazards::NegativeBase, AnyOf<kPow>},
    {rules::kNoShader, NoShader},
    {rules::kNoShader, SignBit},
    {rules::kOutputFusedAway, OutputFusedAway},
    {rules::kPadValueIgnored, hazards::PadValueIgnored, AnyOf<kPadv2>},
    {rules::kResizePlacesRound, ResizePlacesRound, AnyOf<kResizeBilinear, kResizeNearestNeighbor>},
    {rules::kScalarInfinite, ScalarInfinite, IsBinaryCode},
    {rules::kScalarRounded, ScalarRounded, IsBinaryCode},
    {rules::kShaderBroadcast, ShaderBroadcast, IsBinaryCode},
    {rules::kShaderRedeclares, ShaderRedeclares, AnyOf<kLog, kRsqrt, kSqrt>},
    {rules::kShaderTooLong, ShaderTooLong, AnyOf<kConcatenation>},
    {rules::kSoftmaxLowLogits, SoftmaxLowLogits<hazards::LowLogits::kKnown>, AnyOf<kSoftmax>},
    {rules::kSoftmaxUnproven, SoftmaxLowLogits<hazards::LowLogits::kUnproven>, AnyOf<kSoftmax>},
    {rules::kSpareChannelsNan, SpareChannelsNan, AnyOf<kSoftmax>},
    {rules::kTiledMean, TiledMean, AnyOf<kMean>},
    {rules::kTooManyBuffers, TooManyBuffers},
};

}  // namespace

Runtime OnOpenGl(const Runtime& opencl, const Identity& identity) {
  Runtime opengl = opencl;
  opengl.identity = identity;
  opengl.hazards = Classic().hazards.Changed(kDropped, kAdded);
  opengl.miscopies = nullptr;
  opengl.fuses_layer_norms = false;
  opengl.lacks_kernel = LacksShader;
  opengl.limits.takes_index_inputs = false;
  opengl.limits.takes_batches = false;
  opengl.uploaded_spare = {};
  opengl.softmax_leaves_spare = false;
  return opengl;
}

const Runtime& ClassicOpenGl() {
  static const Runtime kRuntime = [] {
    Runtime opengl = OnOpenGl(
        OpenCl216(), {"classic-opengl", "TFLite GPU delegate, MediaPipe 0.10.21 on OpenGL ES",
                      Identity::kBackEnd});
    opengl.interpreter = Classic().interpreter;
    opengl.load_hazards = Classic().load_hazards;
    return opengl;
  }();
  return kRuntime;
}

}  // namespace litefit::targets
