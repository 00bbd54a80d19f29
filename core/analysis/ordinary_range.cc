#include "core/analysis/ordinary_range.h"

#include <algorithm>

#include "core/analysis/bounds_rules.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

constexpr int kMaxOps = 24;

Interval RangeWithin(Value value, int& ops_left);

Interval HullOf(const Node& node, size_t first, size_t end, int& ops_left) {
  Interval all = RangeWithin(node.input(first), ops_left);
  for (size_t slot = first + 1; slot < end && ops_left > 0; ++slot) {
    all = Hull(all, RangeWithin(node.input(slot), ops_left));
  }
  return all;
}

Interval BeforeActivation(const Node& node, int& ops_left) {
  const auto operand = [&](int slot) { return RangeWithin(node.input(slot), ops_left); };
  const OpCode code = node.code();
  if (ops::IsComparison(code)) return {0, 1};
  if (ops::IsUnaryElementwise(code)) return ApplyUnary(node.op(), operand(0)).value_or(kOrdinary);
  // Its slopes are weights, and the steepest of one layer does not meet that of the next.
  if (code == kPrelu && node.input(1).element_count() > 1) return Hull(operand(0), kOrdinary);
  if (ops::IsBinaryElementwise(code)) {
    const Interval left = operand(0);
    if (code == kMul && node.input(0) == node.input(1)) return *ApplyUnary({.code = kSquare}, left);
    const Interval right = operand(1);
    // A model does not divide by zero in the ordinary run of things.
    if ((code == kDiv || code == kFloorDiv) && right.Has(0)) return Hull(left, kOrdinary);
    return ApplyBinary(code, left, right).value_or(kOrdinary);
  }
  // clang-format off
  switch (code) {
    case kConv2D: case kDepthwiseConv2D: case kFullyConnected:
      return node.input(2) ? *ApplyBinary(kAdd, kOrdinary, operand(2)) : kOrdinary;
    case kSoftmax:
      return {0, 1};
    case kSelect: case kSelectV2:
      return HullOf(node, 1, 3, ops_left);
    case kConcatenation: case kPack:
      return HullOf(node, 0, node.op().inputs.size(), ops_left);
    case kPad:
      return Hull(operand(0), {});
    case kPadv2: {
      const Interval data = operand(0);
      return Hull(data, operand(2));
    }
    case kEmbeddingLookup:
      return kOrdinary;
    case kSplit:
      return operand(1);
    case kAveragePool2D: case kBroadcastTo: case kDepthToSpace: case kExpandDims: case kMaxPool2D:
    case kMean: case kMirrorPad: case kReduceMax: case kReduceMin: case kReshape:
    case kResizeBilinear: case kResizeNearestNeighbor: case kReverseV2: case kSlice:
    case kSpaceToDepth: case kSplitV: case kSqueeze: case kStridedSlice: case kSum: case kTile:
    case kTranspose: case kUnpack:
      return operand(0);
    default:
      return kOrdinary;
  }
  // clang-format on
}

Interval RangeWithin(Value value, int& ops_left) {
  if (value.is_constant()) return RealInterval(value.tensor()).value_or(kOrdinary);
  if (value.type() == Type::kBool) return {0, 1};
  const Node maker = value.producer();
  if (!maker || --ops_left < 0) return kOrdinary;
  Interval range = BeforeActivation(maker, ops_left);
  // Nor does it take the logarithm of zero, or the root of a negative number.
  const bool has_pole = maker.code() == kLog || maker.code() == kRsqrt || maker.code() == kPow;
  if (has_pole && range.least == -kInfinity) range.least = std::min(kOrdinary.least, range.most);
  if (has_pole && range.most == kInfinity) range.most = std::max(kOrdinary.most, range.least);
  range.nan = false;
  range = ApplyActivation(FusedActivation(maker.attributes()), range);
  if (!value.is_quantized()) return range;
  const ir::Bounds stored = OfType(value.tensor());
  return {std::clamp<double>(range.least, stored.least, stored.most),
          std::clamp<double>(range.most, stored.least, stored.most)};
}

}  // namespace

Interval OrdinaryRange(Value value) {
  int ops_left = kMaxOps;
  return RangeWithin(value, ops_left);
}

}  // namespace litefit::analysis
