#include "core/targets/interpreter.h"

#include <algorithm>
#include <initializer_list>
#include <limits>

#include "core/analysis/overwrites.h"

namespace litefit::targets {
namespace {

using enum ir::OpCode;

// Shape arithmetic is short. The caps keep a rule local, whatever the graph.
constexpr int kMaxShapeDepth = 64;
constexpr int kMaxShapeOps = 2048;

bool EvaluatesEarly(ir::OpCode code) {
  constexpr ir::OpCode kCodes[] = {
      kBroadcastArgs, kConcatenation, kGather,     kMul,     kRange,        kReduceAll, kReduceAny,
      kReduceMax,     kReduceMin,     kReduceProd, kReshape, kStridedSlice, kSum,       kTile};
  return std::ranges::find(kCodes, code) != std::end(kCodes);
}

bool KnownWithin(const ir::Graph& graph, ir::TensorId id, int& budget, int depth = 0) {
  if (id == ir::kNoTensor) return true;
  if (graph.tensor(id).constant) return !graph.tensor(id).lacks_buffer;
  if (graph.producer(id) == ir::kNoOp || --budget < 0 || depth > kMaxShapeDepth) return false;
  const ir::Op& op = graph.op(graph.producer(id));
  if (op.code == kShape || op.code == kRank) return true;
  return EvaluatesEarly(op.code) && std::ranges::all_of(op.inputs, [&](ir::TensorId input) {
           return KnownWithin(graph, input, budget, depth + 1);
         });
}

bool IsFullyDeclared(const ir::Tensor& tensor) {
  return !tensor.is_declared_dynamic() &&
         !(tensor.declared ? tensor.declared->shape : tensor.shape).empty();
}

using Slots = absl::InlinedVector<int, 3>;

// The operands whose values decide the size of the op's result.
Slots SizeSlots(const ir::Graph& graph, const ir::Op& op) {
  // clang-format off
  switch (op.code) {
    case kConv3DTranspose: case kFill: case kMultinomial: case kRandomStandardNormal:
    case kRandomUniform: case kSplit: case kTransposeConv: case kWhere:
      return {0};
    case kArgMax: case kArgMin: case kBroadcastTo: case kDilate: case kExpandDims: case kMean:
    case kMirrorPad: case kOneHot: case kPad: case kPadv2: case kReduceAll: case kReduceAny:
    case kReduceMax: case kReduceMin: case kReduceProd: case kReshape: case kResizeBilinear:
    case kResizeNearestNeighbor: case kRfft2d: case kSparseToDense: case kSum: case kTile:
    case kTopkV2: case kTranspose:
      return {1};
    case kNonMaxSuppressionV4: case kNonMaxSuppressionV5: case kScatterNd:
      return {2};
    case kSegmentSum:
      return {0, 1};
    case kBatchToSpaceNd: case kSpaceToBatchNd: case kSplitV: case kUnsortedSegmentMax:
    case kUnsortedSegmentMin: case kUnsortedSegmentProd: case kUnsortedSegmentSum:
      return {1, 2};
    case kRange:
      return {0, 1, 2};
    case kSlice:
      return IsFullyDeclared(ir::Value(graph, op.output()).tensor()) ? Slots() : Slots{1, 2};
    case kStridedSlice:
      return op.attributes.Int("offset") != 0 ? Slots{3} : Slots{1, 2, 3};
    default:
      return {};
  }
  // clang-format on
}

// Whether some op needs the tensor at start-up, to size its result.
bool DecidesASize(const ir::Graph& graph, ir::TensorId id, int& budget) {
  for (const ir::OpId reader : graph.consumers(id)) {
    if (--budget < 0) return false;
    const ir::Op& op = graph.op(reader);
    if (std::ranges::any_of(SizeSlots(graph, op), [&](int slot) { return op.input(slot) == id; }))
      return true;
    if (EvaluatesEarly(op.code) && op.output() != ir::kNoTensor &&
        KnownAtStartUp(graph, op.output()) && DecidesASize(graph, op.output(), budget)) {
      return true;
    }
  }
  return false;
}

}  // namespace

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

bool KnownAtStartUp(const ir::Graph& graph, ir::TensorId id) {
  int budget = kMaxShapeOps;
  return KnownWithin(graph, id, budget);
}

bool DynamicTensor(const OpView& op) {
  if (op.Is(kUnique) || (op.Is(kReshape) && op.out().type == ir::Type::kString)) return true;
  const Slots slots = SizeSlots(op.graph(), op.op());
  if (op.Is(kSlice, kTopkV2) && !slots.empty() && op.in(0).is_declared_dynamic()) return true;
  return std::ranges::any_of(
      slots, [&](int slot) { return !KnownAtStartUp(op.graph(), op.op().input(slot)); });
}

bool SizeOnGpu(const OpView& op) {
  int budget = kMaxShapeOps;
  return EvaluatesEarly(op.code()) && ir::IsInteger(op.out().type) &&
         KnownAtStartUp(op.graph(), op.op().output()) &&
         DecidesASize(op.graph(), op.op().output(), budget);
}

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
