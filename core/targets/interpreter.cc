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

// The highest version that the CPU has a kernel for, of the ops whose version a GPU runtime caps.
int32_t NewestVersion(ir::OpCode code) {
  switch (code) {
    case kDiv:
    case kGreater:
    case kLessEqual:
    case kFloorMod:
    case kSquaredDifference:
    case kLeakyRelu:
    case kSpaceToDepth:
    case kDepthToSpace:
      return 2;
    case kFloorDiv:
    case kGelu:
      return 3;
    case kMaximum:
    case kMinimum:
    case kSoftmax:
      return 4;
    case kAbs:
    case kPad:
    case kPadv2:
      return 5;
    case kAdd:
    case kConcatenation:
      return 6;
    case kGather:
      return 7;
    case kMul:
    case kSlice:
      return 8;
    case kTranspose:
      return 9;
    case kFullyConnected:
      return 14;
    default:
      return std::numeric_limits<int32_t>::max();
  }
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
