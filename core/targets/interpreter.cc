#include "core/targets/interpreter.h"

#include <algorithm>
#include <initializer_list>
#include <limits>

namespace litefit::targets {
namespace {

using enum ir::OpCode;

// Shape arithmetic is short. The cap keeps a rule local, whatever the graph.
constexpr int kMaxShapeOps = 64;

bool EvaluatesEarly(ir::OpCode code) {
  constexpr ir::OpCode kCodes[] = {
      kBroadcastArgs, kConcatenation, kGather,     kMul,     kRange,        kReduceAll, kReduceAny,
      kReduceMax,     kReduceMin,     kReduceProd, kReshape, kStridedSlice, kSum,       kTile};
  return std::ranges::find(kCodes, code) != std::end(kCodes);
}

bool KnownWithin(const ir::Graph& graph, ir::TensorId id, int& budget) {
  if (id == ir::kNoTensor || graph.tensor(id).constant) return true;
  if (graph.producer(id) == ir::kNoOp || --budget < 0) return false;
  const ir::Op& op = graph.op(graph.producer(id));
  if (op.code == kShape || op.code == kRank) return true;
  return EvaluatesEarly(op.code) && std::ranges::all_of(op.inputs, [&](ir::TensorId input) {
           return KnownWithin(graph, input, budget);
         });
}

bool AnyLate(const OpView& op, std::initializer_list<int> slots) {
  return std::ranges::any_of(
      slots, [&](int slot) { return !KnownAtStartUp(op.graph(), op.op().input(slot)); });
}

// The newest version that the interpreter has a kernel for, of the ops that can run on the GPU.
int32_t NewestVersion(ir::OpCode code) {
  // clang-format off
  switch (code) {
    case kStablehloCbrt: case kStablehloClamp: case kStablehloRemainder:
      return 0;
    case kAddN: case kAtan2: case kBitcast: case kCeil: case kCumsum: case kElu: case kFloor:
    case kHardSwish: case kLogicalAnd: case kLogicalNot: case kLogicalOr: case kNeg: case kOneHot:
    case kPow: case kPrelu: case kReduceAll: case kReduceAny: case kReluN1To1: case kReshape:
    case kRightShift: case kRound: case kSquare: case kStablehloComposite: case kStablehloShiftLeft:
      return 1;
    case kCos: case kDepthToSpace: case kDiv: case kExp: case kFloorMod: case kGreater:
    case kLeakyRelu: case kLessEqual: case kLog: case kReduceProd: case kSelectV2: case kSign:
    case kSin: case kSpaceToDepth: case kSplitV: case kSqrt: case kSquaredDifference: case kSum:
      return 2;
    case kArgMax: case kAveragePool2D: case kFloorDiv: case kGelu: case kGreaterEqual: case kLess:
    case kLogistic: case kMaxPool2D: case kMean: case kMirrorPad: case kReduceMax: case kReduceMin:
    case kRelu: case kRelu6: case kReverseV2: case kRsqrt: case kTanh: case kTile: case kTopkV2:
      return 3;
    case kBatchMatmul: case kLstm: case kMaximum: case kMinimum: case kNotEqual: case kPack:
    case kResizeBilinear: case kResizeNearestNeighbor: case kSelect: case kSoftmax: case kSplit:
      return 4;
    case kAbs: case kEmbeddingLookup: case kEqual: case kPad: case kPadv2: case kSub:
    case kTransposeConv: case kUnpack:
      return 5;
    case kAdd: case kConcatenation: case kDynamicUpdateSlice: case kQuantize:
      return 6;
    case kDepthwiseConv2D: case kGather:
      return 7;
    case kCast: case kConv2D: case kDequantize: case kMul: case kSlice: case kStridedSlice:
      return 8;
    case kTranspose:
      return 9;
    case kFullyConnected:
      return 14;
    default:
      return std::numeric_limits<int32_t>::max();
  }
  // clang-format on
}

}  // namespace

bool KnownAtStartUp(const ir::Graph& graph, ir::TensorId id) {
  int budget = kMaxShapeOps;
  return KnownWithin(graph, id, budget);
}

bool DynamicTensor(const OpView& op) {
  switch (op.code()) {
    case kUnique:
      return true;
    case kFill:
    case kMultinomial:
    case kRandomStandardNormal:
    case kRandomUniform:
    case kSplit:
    case kTransposeConv:
    case kConv3DTranspose:
    case kWhere:
      return AnyLate(op, {0});
    case kArgMax:
    case kArgMin:
    case kBroadcastTo:
    case kDilate:
    case kExpandDims:
    case kMean:
    case kMirrorPad:
    case kOneHot:
    case kPad:
    case kPadv2:
    case kReduceAll:
    case kReduceAny:
    case kReduceMax:
    case kReduceMin:
    case kReduceProd:
    case kResizeBilinear:
    case kResizeNearestNeighbor:
    case kRfft2d:
    case kSparseToDense:
    case kSum:
    case kTile:
    case kTranspose:
      return AnyLate(op, {1});
    case kNonMaxSuppressionV4:
    case kNonMaxSuppressionV5:
    case kScatterNd:
      return AnyLate(op, {2});
    case kSegmentSum:
      return AnyLate(op, {0, 1});
    case kBatchToSpaceNd:
    case kSpaceToBatchNd:
    case kSplitV:
    case kUnsortedSegmentMax:
    case kUnsortedSegmentMin:
    case kUnsortedSegmentProd:
    case kUnsortedSegmentSum:
      return AnyLate(op, {1, 2});
    case kRange:
      return AnyLate(op, {0, 1, 2});
    case kReshape:
      return op.out().type == ir::Type::kString || AnyLate(op, {1});
    case kTopkV2:
      return AnyLate(op, {1}) || !op.in(0).is_static();
    case kSlice:
      if (op.out().is_static() && op.out().rank() > 0) return false;
      return AnyLate(op, {1, 2}) || !op.in(0).is_static();
    case kStridedSlice:
      return op.Option("offset") != 0 ? AnyLate(op, {3}) : AnyLate(op, {1, 2, 3});
    default:
      return false;
  }
}

bool UnknownOpVersion(const OpView& op) { return op.op().version > NewestVersion(op.code()); }

bool ReshapeInt64Shape(const OpView& op) {
  return op.Is(kReshape) && op.in(1).type == ir::Type::kI64 &&
         op.op().attributes.Ints("new_shape").empty() && ir::ElementCount(op.out_shape()) != 1;
}

}  // namespace litefit::targets
