#include "core/targets/checks.h"

#include <algorithm>

#include "core/targets/layout.h"
#include "core/targets/rules.h"

namespace litefit::targets::checks {
namespace {

bool IsSingleValue(DimSpan shape) { return shape.size() <= 1 && FirstDim(shape) == 1; }

bool IsPlainFloat(Type type) { return type == Type::kF32 || type == Type::kF16; }

}  // namespace

const Rule* RuntimeData(const OpView& op) {
  if (op.constant(0)) return &rules::kConstantOperands;
  return Require(op.RuntimeInputs() == 1, rules::kRuntimeParameter);
}

const Rule* Binary(const OpView& op) {
  if (op.input_count() != 2 || !op.has(1)) return &rules::kOperandShape;
  return Require(op.RuntimeInputs() > 0, rules::kConstantOperands);
}

const Rule* Activation(const OpView& op) {
  return Require(op.Option(opt::kActivation) < ir::Activation::kSignBit, rules::kOpOption);
}

const Rule* Blocks(const OpView& op) {
  return Require(op.Option(opt::kBlockSize) > 1, rules::kOpOption);
}

const Rule* Convolution(const OpView& op) {
  if (op.RuntimeInputs() == 0) return &rules::kConstantOperands;
  if (op.RuntimeInputs() > 2) return &rules::kRuntimeParameter;
  if (op.rank(1) != 4) return &rules::kOperandRank;
  return Require(op.Option(opt::kStrideH) > 0 && op.Option(opt::kStrideW) > 0, rules::kOpOption);
}

const Rule* Cumsum(const OpView& op) {
  if (!IsPlainFloat(op.in(0).type) || op.in(1).type != Type::kI32) return &rules::kTensorType;
  return Require(op.constant(1), rules::kRuntimeParameter);
}

const Rule* Custom(const OpView& op) {
  const std::string& name = op.op().custom_name;
  if (name == "Convolution2DTransposeBias") return RuntimeData(op);
  if (name == "MaxPoolingWithArgmax2D") {
    return Require(op.RuntimeInputs() == 1 && op.output_count() == 2, rules::kOperandShape);
  }
  if (name == "MaxUnpooling2D") return Require(op.RuntimeInputs() == 2, rules::kConstantOperands);
  if (name != "Resampler") return &rules::kUnsupportedOp;
  if (op.RuntimeInputs() != 2) return &rules::kConstantOperands;
  if (op.rank(0) != 4 || op.rank(1) != 4) return &rules::kOperandRank;
  return Require(op.shape(0)[0] == op.shape(1)[0] && op.shape(1)[3] >= 2, rules::kOperandShape);
}

const Rule* Depthwise(const OpView& op) {
  if (op.rank(0) != 4 || op.out_shape().size() != 4) return &rules::kOperandRank;
  const int64_t channels = LastDim(op.out_shape());
  const int64_t multiplier = std::max<int64_t>(op.Option(opt::kDepthMultiplier), 0);
  return Require(LastDim(op.shape(1)) == channels &&
                     ir::Times(LastDim(op.shape(0)), multiplier) == channels &&
                     (!op.has(2) || ElementCount(op.shape(2)) == channels),
                 rules::kOperandShape);
}

const Rule* Dequantize(const OpView& op) {
  return Require(op.in(0).type != Type::kI16, rules::kTensorType);
}

const Rule* FullyConnected(const OpView& op) {
  if (op.constant(0)) return &rules::kConstantOperands;
  if (op.RuntimeInputs() > 2) return &rules::kRuntimeParameter;
  if (op.Option(opt::kWeightsFormat) != 0) return &rules::kOpOption;
  return Require(!op.Option(opt::kKeepNumDims) || op.rank(0) == ir::Rank(op.out_shape()),
                 rules::kOperandRank);
}

const Rule* Gather(const OpView& op) {
  if (const Rule* rule = Binary(op)) return rule;
  if (op.rank(1) != 1) return &rules::kGatherIndicesRank;
  if (op.in(1).type == Type::kI64) return &rules::kInt64Tensor;
  return Require(op.in(1).type == Type::kI32, rules::kTensorType);
}

const Rule* Lstm(const OpView& op) {
  if (op.Option(opt::kActivation) != ir::Activation::kTanh) return &rules::kOpOption;
  const bool basic = op.Option(opt::kKernelType) == 1;
  if (!basic)
    return Require(op.input_count() == 20 || op.input_count() == 24, rules::kOperandShape);
  if (op.input_count() != 5 || op.RuntimeInputs() != 3 || op.output_count() != 4 ||
      LastDim(op.out(3).stored_shape) % 4 != 0) {
    return &rules::kOperandShape;
  }
  return Require(op.Option(opt::kCellClip) == 0 && op.Option(opt::kProjClip) == 0,
                 rules::kOpOption);
}

const Rule* OneHot(const OpView& op) {
  if (op.in(0).type != Type::kI32) return &rules::kTensorType;
  const DimSpan indices = op.shape(0);
  // The runtimes compare the axis with the size of the last dimension, not with its number.
  if (op.Option(opt::kAxis) != -1 && (indices.empty() || op.Option(opt::kAxis) != indices.back())) {
    return &rules::kOpOption;
  }
  for (const int slot : {2, 3}) {
    if (!op.constant(slot)) return &rules::kRuntimeParameter;
    if (op.in(slot).type != Type::kF32) return &rules::kTensorType;
    if (!IsSingleValue(op.shape(slot))) return &rules::kOperandShape;
  }
  return nullptr;
}

const Rule* OneHotRow(const OpView& op) {
  return Require(ElementCount(op.shape(0)) == LastDim(op.shape(0)), rules::kOperandShape);
}

const Rule* Pad(const OpView& op) {
  const bool symmetric = op.Is(kMirrorPad) && op.Option(opt::kMode) == opt::MirrorMode::kSymmetric;
  if (symmetric) return &rules::kOpOption;
  return Require(op.rank(0) >= 3, rules::kOperandRank);
}

const Rule* Reduce(const OpView& op) {
  if (op.in(1).type == Type::kI64) return &rules::kInt64Tensor;
  return Require(op.in(1).type == Type::kI32, rules::kTensorType);
}

const Rule* Resize(const OpView& op) {
  return Require(!op.Option(opt::kAlignCorners) || !op.Option(opt::kHalfPixelCenters),
                 rules::kOpOption);
}

const Rule* Select(const OpView& op) {
  if (op.in(0).type != Type::kBool && !IsPlainFloat(op.in(0).type)) return &rules::kTensorType;
  for (const int slot : {1, 2}) {
    if (!op.has(slot)) return &rules::kOperandShape;
    if (op.shape(slot) != op.out_shape() && !IsSingleValue(op.shape(slot))) {
      return &rules::kOperandShape;
    }
  }
  return nullptr;
}

const Rule* SliceMasks(const OpView& op) {
  return Require(op.Option(opt::kShrinkAxisMask) == 0 && op.Option(opt::kEllipsisMask) == 0 &&
                     op.Option(opt::kNewAxisMask) == 0,
                 rules::kSliceMasks);
}

const Rule* Softmax(const OpView& op) {
  return Require(op.Option(opt::kBeta) == 1, rules::kOpOption);
}

bool SliceFits(const OpView& op, DimSpan extents, DimSpan result) {
  const size_t rank = extents.size();
  const std::optional<Dims> begins = op.Ints(1);
  const std::optional<Dims> ends = op.Ints(2);
  const std::optional<Dims> strides = op.Is(kSlice) ? Dims(rank, 1) : op.Ints(3);
  if (!begins || !ends || !strides || result.size() != rank) return false;
  if (begins->size() != rank || ends->size() != rank || strides->size() != rank) return false;
  for (size_t axis = 0; axis < rank; ++axis) {
    int64_t begin = (*begins)[axis];
    int64_t end = (*ends)[axis];
    if (op.Is(kSlice)) end = end == -1 ? extents[axis] : begin + end;
    if (begin < 0) begin += extents[axis];
    if (end < 0) end += extents[axis];
    if ((op.Option(opt::kBeginMask) >> axis & 1) != 0) begin = 0;
    if ((op.Option(opt::kEndMask) >> axis & 1) != 0) end = extents[axis];
    const int64_t stride = (*strides)[axis];
    if (stride <= 0 || (end - begin + stride - 1) / stride != result[axis]) return false;
  }
  return true;
}

bool AlphaFits(const OpView& op) {
  const DimSpan alpha = op.shape(1);
  Bhwc wanted = RuntimeLayout(op.shape(0));
  if (alpha.empty()) return false;
  if (ElementCount(alpha) == alpha.back()) return alpha.back() == wanted[kChannels];
  wanted[kBatch] = 1;
  return alpha.size() >= 3 && ConstantLayout(alpha) == wanted;
}

}  // namespace litefit::targets::checks
