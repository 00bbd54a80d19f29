#include "core/targets/interpreter.h"

#include <algorithm>
#include <limits>

#include "core/analysis/overwrites.h"
#include "core/analysis/start_up.h"

namespace litefit::targets {

using enum ir::OpCode;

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

bool DynamicTensor(const OpView& op) { return analysis::IsSizedAtRunTime({op.graph(), op.id()}); }

bool SizeOnGpu(const OpView& op) { return analysis::ComputesASize({op.graph(), op.id()}); }

// A loop whose values change size from turn to turn, or a choice between results of two sizes.
bool HasDynamicResults(const ir::Op& call, const ir::Model& model) {
  if (call.code != kWhile && call.code != kIf) return false;
  const std::vector<int> called = CalledGraphs(call);
  const ir::Graph& last = model.graphs[called.back()];
  const ir::Graph& other = call.code == kWhile ? last : model.graphs[called.front()];
  const auto same_size = [&](ir::TensorId a, ir::TensorId b) {
    const ir::Tensor& one = last.tensor(a);
    const ir::Tensor& two = other.tensor(b);
    const bool single = call.code == kWhile && one.rank() + two.rank() == 1 &&
                        ir::ElementCount(one.stored_shape) == ir::ElementCount(two.stored_shape);
    return one.unranked || two.unranked || one.stored_shape == two.stored_shape || single;
  };
  return !std::ranges::equal(last.outputs(), call.code == kWhile ? last.inputs() : other.outputs(),
                             same_size);
}

bool OverwrittenOnCpu(const OpView& op) {
  const ir::Node node(op.graph(), op.id());
  return analysis::MayOverwrite(node, 0) || analysis::MayOverwrite(node, 1);
}

bool UnknownOpVersion(const OpView& op) { return op.op().version > NewestVersion(op.code()); }

bool ReshapeInt64Shape(const OpView& op) {
  return op.Is(kReshape) && op.in(1).type == ir::Type::kI64 &&
         op.op().attributes.Ints("new_shape").empty() && ir::ElementCount(op.out_shape()) != 1;
}

}  // namespace litefit::targets
