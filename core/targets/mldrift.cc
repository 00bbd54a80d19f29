// The ops that LiteRT's current GPU accelerator accepts.

#include "core/targets/checks.h"
#include "core/targets/half_precision.h"
#include "core/targets/hazards.h"
#include "core/targets/interpreter.h"
#include "core/targets/layout.h"
#include "core/targets/mldrift_composites.h"
#include "core/targets/rules.h"
#include "core/targets/runtime.h"

namespace litefit::targets {
namespace {

using checks::Activation;
using checks::Require;
using checks::RuntimeData;

bool HasSeveralScales(const Tensor& tensor) {
  return !tensor.constant && tensor.quantization != nullptr && !tensor.quantization->per_tensor();
}

const Rule* OneScale(const OpView& op) {
  return Require(!op.AnyTensor(HasSeveralScales), rules::kPerChannelActivation);
}

const Rule* Binary(const OpView& op) {
  if (const Rule* rule = checks::Binary(op)) return rule;
  if (op.RuntimeInputs() == 1) {
    const Tensor& constant = op.in(op.constant(0) ? 0 : 1);
    if (constant.sparsity != nullptr) return &rules::kTensorType;
    const bool readable = IsFloat(constant.type) || constant.type == Type::kI32 ||
                          (constant.quantization != nullptr && BitWidth(constant.type) <= 8);
    return Require(readable || ElementCount(constant.stored_shape) > 1, rules::kTensorType);
  }
  if (op.op().input(0) == op.op().input(1)) {
    return Require(op.Is(kAdd, kAddN, kMul), rules::kSameOperandTwice);
  }
  return Require((op.rank(0) == 0) == (op.rank(1) == 0), rules::kUnequalRanks);
}

// The axes in the second operand must be int32, and exist.
const Rule* Axes(const OpView& op) {
  if (const Rule* rule = checks::Reduce(op)) return rule;
  return Require(op.rank(0) > 0, rules::kOperandRank);
}

const Rule* BatchMatmul(const OpView& op) {
  if (op.constant(0)) return &rules::kConstantOperands;
  return Require(op.rank(1) >= 2, rules::kOperandRank);
}

const Rule* RuntimeInput(const OpView& op) {
  return Require(!op.constant(0), rules::kConstantOperands);
}

const Rule* AllRuntime(const OpView& op) {
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (!op.has(slot) || op.constant(slot)) return &rules::kConstantOperands;
  }
  return nullptr;
}

const Rule* Dequantize(const OpView& op) {
  if (op.constant(0)) return Require(op.rank(0) >= 2, rules::kOperandRank);
  return Require(op.in(0).quantization != nullptr, rules::kTensorType);
}

const Rule* Quantize(const OpView& op) {
  return Require(op.out().quantization != nullptr, rules::kTensorType);
}

const Rule* DynamicUpdateSlice(const OpView& op) {
  if (op.constant(2)) return &rules::kConstantOperands;
  if (op.in(0).type != op.in(1).type || op.in(2).type != Type::kI32) return &rules::kTensorType;
  return Require(op.rank(0) > 0 && op.rank(0) == op.rank(1) && op.rank(2) == 1,
                 rules::kOperandRank);
}

bool IsPackedWeights(const Tensor& tensor) {
  constexpr TypeSet kPacked = {Type::kI8, Type::kI4, Type::kI2};
  return tensor.quantization != nullptr && kPacked.Has(tensor.type);
}

const Rule* EmbeddingLookup(const OpView& op) {
  if (op.in(1).type == Type::kF16) return &rules::kGatherFloat16Table;
  if (op.in(1).type != Type::kF32 && !IsPackedWeights(op.in(1))) return &rules::kTensorType;
  if (op.rank(0) != 1) return &rules::kGatherIndicesRank;
  return Require(op.in(1).type == Type::kF32 ? op.rank(1) >= 2 : op.rank(1) == 2,
                 rules::kOperandRank);
}

const Rule* FullyConnectedWeights(const OpView& op) {
  return Require(op.in(1).quantization == nullptr || IsPackedWeights(op.in(1)), rules::kTensorType);
}

const Rule* GatherTable(const OpView& op) {
  return Require(op.in(0).type == op.out().type, rules::kGatherFloat16Table);
}

const Rule* Int32Parameters(const OpView& op) {
  return Require(op.in(1).type != Type::kI64, rules::kInt64Tensor);
}

const Rule* OneHotRank(const OpView& op) { return Require(op.rank(0) < 4, rules::kOperandRank); }

const Rule* Prelu(const OpView& op) {
  if (!op.constant(1)) return &rules::kRuntimeParameter;
  return Require(checks::AlphaFits(op), rules::kOperandShape);
}

const Rule* SliceBounds(const OpView& op) {
  if (!op.constant(1) || !op.constant(2)) return &rules::kRuntimeParameter;
  if (const Rule* rule = Int32Parameters(op)) return rule;
  return Require(op.rank(0) > 0 && checks::SliceFits(op, op.shape(0), op.out_shape()),
                 rules::kSliceBounds);
}

const Rule* Transpose(const OpView& op) { return Require(op.rank(0) >= 2, rules::kOperandRank); }

constexpr int64_t kWebTextureSide = 8192;

constexpr TypeSet kReals = {Type::kF32, Type::kF16, Type::kI8, Type::kU8};
constexpr TypeSet kBool = {Type::kBool};
constexpr TypeSet kInt32 = {Type::kI32};
constexpr TypeSet kSigned = {Type::kI8, Type::kI16, Type::kI32};
constexpr TypeSet kNumber = kReals | kSigned;
constexpr TypeSet kLogical = kBool | kSigned;
constexpr TypeSet kAll = kNumber | kBool | TypeSet{Type::kU16, Type::kU32, Type::kBf16};

constexpr AcceptedOp kOps[] = {
    {kAbs, 5, kNumber, kNumber, {RuntimeData}},
    {kAdd, 6, kNumber, kNumber, {Binary, Activation}},
    {kAddN, 6, kReals, kReals, {Binary}},
    {kArgMax, kAnyVersion, kReals, kInt32, {RuntimeData, Axes}},
    {kAtan2, 2, kNumber, kNumber, {Binary}},
    {kAveragePool2D, 2, kReals, kReals, {RuntimeData, Activation}},
    {kBatchMatmul, kAnyVersion, kReals, kReals, {BatchMatmul}},
    {kBitcast, kAnyVersion, kAll, kAll, {RuntimeData}},
    {kCast, kAnyVersion, kAll, kAll, {RuntimeData}},
    {kCeil, 2, kReals, kReals, {RuntimeData}},
    {kConcatenation, 6, kAll, kAll, {Activation}},
    {kConv2D, 6, kReals, kReals, {RuntimeInput, checks::Convolution, Activation}},
    {kCos, 2, kNumber, kNumber, {RuntimeData}},
    {kCumsum, 1, kReals, kReals, {checks::Cumsum}},
    {kCustom, kAnyVersion, kReals | kInt32, kReals, {composites::Custom}},
    {kDepthToSpace, kAnyVersion, kReals, kReals, {RuntimeData, checks::Blocks}},
    {kDepthwiseConv2D, 6, kReals, kReals, {checks::Convolution, checks::Depthwise, Activation}},
    {kDequantize, 3, kReals, kReals, {checks::Dequantize, Dequantize}},
    {kDiv, 2, kNumber, kNumber, {Binary, Activation}},
    {kDynamicUpdateSlice, kAnyVersion, kAll, kAll, {DynamicUpdateSlice}},
    {kElu, 2, kReals, kReals, {RuntimeData}},
    {kEmbeddingLookup, kAnyVersion, kReals | kInt32, kReals, {EmbeddingLookup}},
    {kEqual, 2, kAll, kBool, {Binary}},
    {kExp, 2, kReals, kReals, {RuntimeData}},
    {kFloor, 2, kReals, kReals, {RuntimeData}},
    {kFloorDiv, 3, kNumber, kNumber, {Binary}},
    {kFloorMod, 2, kNumber, kNumber, {Binary}},
    {kFullyConnected,
     14,
     kReals,
     kReals,
     {checks::FullyConnected, FullyConnectedWeights, Activation}},
    {kGather, kAnyVersion, kAll, kAll, {checks::Gather, GatherTable}},
    {kGelu, 3, kReals, kReals, {RuntimeData}},
    {kGreater, 2, kAll, kBool, {Binary}},
    {kGreaterEqual, 2, kAll, kBool, {Binary}},
    {kHardSwish, kAnyVersion, kReals, kReals, {RuntimeData}},
    {kLeakyRelu, 2, kReals, kReals, {RuntimeData}},
    {kLess, 2, kAll, kBool, {Binary}},
    {kLessEqual, 2, kAll, kBool, {Binary}},
    {kLog, 2, kReals, kReals, {RuntimeData}},
    {kLogicalAnd, 2, kLogical, kLogical, {Binary}},
    {kLogicalNot, 2, kLogical, kLogical, {RuntimeData}},
    {kLogicalOr, 2, kLogical, kLogical, {Binary}},
    {kLogistic, 2, kReals, kReals, {RuntimeData}},
    {kLstm, 4, kReals, kReals, {checks::Lstm}},
    {kMaxPool2D, 2, kReals, kReals, {RuntimeData, Activation}},
    {kMaximum, 4, kNumber, kNumber, {Binary}},
    {kMean, kAnyVersion, kReals, kReals, {RuntimeData, Axes}},
    {kMinimum, 4, kNumber, kNumber, {Binary}},
    {kMirrorPad, 5, kReals, kReals, {RuntimeData, checks::Pad, Int32Parameters}},
    {kMul, 8, kNumber, kNumber, {Binary, Activation}},
    {kNeg, 2, kNumber, kNumber, {RuntimeData}},
    {kNotEqual, 2, kAll, kBool, {Binary}},
    {kOneHot, 1, kInt32, kReals, {checks::OneHot, checks::OneHotRow}},
    {kPack, kAnyVersion, kAll, kAll, {}},
    {kPad, 5, kAll, kAll, {RuntimeData, checks::Pad, Int32Parameters}},
    {kPadv2, 5, kAll, kAll, {RuntimeData, checks::Pad, Int32Parameters}},
    {kPow, 2, kReals, kReals, {Binary}},
    {kPrelu, 1, kReals, kReals, {Prelu}},
    {kQuantize, 2, kReals, kReals, {RuntimeData, Quantize}},
    {kReduceAll, kAnyVersion, kBool, kBool, {RuntimeData, Axes}},
    {kReduceAny, kAnyVersion, kBool, kBool, {RuntimeData, Axes}},
    {kReduceMax, kAnyVersion, kNumber, kNumber, {RuntimeData, Axes}},
    {kReduceMin, kAnyVersion, kNumber, kNumber, {RuntimeData, Axes}},
    {kReduceProd, kAnyVersion, kNumber, kNumber, {RuntimeData, Axes}},
    {kRelu, 2, kReals, kReals, {RuntimeData}},
    {kRelu6, 2, kReals, kReals, {RuntimeData}},
    {kReluN1To1, 2, kReals, kReals, {RuntimeData}},
    {kReshape, 1, kAll, kAll, {RuntimeData}},
    {kResizeBilinear, 3, kReals, kReals, {RuntimeData, checks::Resize}},
    {kResizeNearestNeighbor, 3, kReals, kReals, {RuntimeData}},
    {kReverseV2, kAnyVersion, kAll, kAll, {RuntimeData, Axes}},
    {kRightShift, 2, kSigned, kSigned, {Binary}},
    {kRound, 2, kReals, kReals, {RuntimeData}},
    {kRsqrt, 2, kReals, kReals, {RuntimeData}},
    {kSelect, 1, kAll, kAll, {checks::Select}},
    {kSelectV2, 1, kAll, kAll, {checks::Select}},
    {kSign, 2, kNumber, kNumber, {RuntimeData}},
    {kSin, 2, kNumber, kNumber, {RuntimeData}},
    {kSlice, 8, kAll, kAll, {RuntimeInput, SliceBounds}},
    {kSoftmax, 4, kReals, kReals, {RuntimeData, checks::Softmax}},
    {kSpaceToDepth, 2, kReals, kReals, {RuntimeData, checks::Blocks}},
    {kSplit, kAnyVersion, kReals, kReals, {}},
    {kSplitV, kAnyVersion, kReals, kReals, {RuntimeData}},
    {kSqrt, 2, kReals, kReals, {RuntimeData}},
    {kSquare, 2, kReals, kReals, {RuntimeData}},
    {kSquaredDifference, 2, kReals, kReals, {Binary}},
    {kStablehloCbrt, kAnyVersion, kReals, kReals, {RuntimeData}},
    {kStablehloClamp, kAnyVersion, kNumber, kNumber, {AllRuntime}},
    {kStablehloComposite, kAnyVersion, kReals | kInt32 | kBool, kReals, {composites::OnWeb}},
    {kStablehloRemainder, kAnyVersion, kNumber, kNumber, {AllRuntime}},
    {kStablehloShiftLeft, 2, kSigned, kSigned, {Binary}},
    {kStridedSlice, 2, kAll, kAll, {checks::SliceMasks, SliceBounds}},
    {kSub, 2, kNumber, kNumber, {Binary, Activation}},
    {kSum, kAnyVersion, kNumber, kNumber, {RuntimeData, Axes}},
    {kTanh, 2, kReals, kReals, {RuntimeData}},
    {kTile, kAnyVersion, kNumber, kNumber, {RuntimeData}},
    {kTopkV2, 1, kReals, kReals | kInt32, {RuntimeData}},
    {kTranspose, 9, kAll, kAll, {RuntimeData, Transpose}},
    {kTransposeConv, 3, kReals, kReals, {checks::Convolution}},
    {kUnpack, kAnyVersion, kReals, kReals, {}},
};

const Rule* WholeBatches(const OpView& op) {
  return Require((op.constant(1) && op.rank(1) == 2) || !hazards::BroadcastsMatrices(op),
                 rules::kOperandShape);
}

const Rule* ConstantTable(const OpView& op) {
  return Require(op.constant(1), rules::kRuntimeParameter);
}

constexpr AcceptedOp kNativeOps[] = {
    {kBatchMatmul, kAnyVersion, kReals, kReals, {BatchMatmul, WholeBatches}},
    {kEmbeddingLookup, kAnyVersion, kReals | kInt32, kReals, {EmbeddingLookup, ConstantTable}},
    {kStablehloComposite, kAnyVersion, kReals | kInt32 | kBool, kReals, {composites::OnNative}},
    {kDequantize, 6, kReals, kReals, {checks::Dequantize, Dequantize}},
    {kOneHot, 1, kInt32, kReals, {checks::OneHot, OneHotRank}},
    {kQuantize, 4, kReals, kReals, {RuntimeData, Quantize}},
};

Hazards HazardsWith(auto... of_builds) {
  return {hazards::Shared(), MldriftHazards(), of_builds..., HalfHazards(), HalfInfinityHazards()};
}

}  // namespace

const Runtime& MldriftWeb() {
  static const Runtime kRuntime = {
      .identity = {"mldrift-web", "LiteRT GPU accelerator, @litertjs/core 2.5.3 on WebGPU",
                   Identity::kBuild, "mldrift"},
      .interpreter = ops::Interpreter::kWeb,
      .rows = Index(kOps),
      .common_check = OneScale,
      .hazards = HazardsWith(WebHazards()),
      .load_hazards = {InterpreterHazards(), MldriftLoadHazards()},
      .incomplete_signature = &rules::kIncompleteSignature,
      .limits = {.weight_channels = 4 * kWebTextureSide,
                 .texture_side = kWebTextureSide,
                 .buffer_bytes = 128 << 20,
                 .shares_ports = false,
                 .resizes_outputs = false},
      .merges_reshapes = true,
      .long_softmax_rows = 1024,
      .keeps_weights_quantized = true,
      .reuses_by_layout = true,
      .own_gpu_bytes = 1 << 20,
  };
  return kRuntime;
}

const Runtime& MldriftNative() {
  static const Runtime kRuntime = [] {
    Runtime native = MldriftWeb().With(kNativeOps);
    native.identity = {"mldrift-native", "LiteRT GPU accelerator, ai-edge-litert 2.4.1 on WebGPU",
                       Identity::kBuild, "mldrift"};
    native.interpreter = ops::Interpreter::kNative;
    native.limits.texture_side = 2 * kWebTextureSide;
    native.limits.weight_channels = 4 * native.limits.texture_side;
    native.limits.resizes_outputs = true;
    native.hazards = HazardsWith(NativeHazards());
    native.load_hazards = native.load_hazards.Changed({}, NativeLoadHazards());
    native.needs_whole = composites::NeedsWhole;
    return native;
  }();
  return kRuntime;
}

const Runtime& Mldrift() {
  static const Runtime kRuntime = [] {
    Runtime both = MldriftWeb();
    both.identity = {
        "mldrift",
        "LiteRT GPU accelerator, ai-edge-litert 2.4.1 and @litertjs/core 2.5.3 on WebGPU"};
    both.hazards = HazardsWith(WebHazards(), NativeHazards());
    both.load_hazards = MldriftNative().load_hazards;
    return both;
  }();
  return kRuntime;
}

}  // namespace litefit::targets
