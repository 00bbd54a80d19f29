#include "core/targets/elementwise.h"

#include "core/targets/layout.h"

namespace litefit::targets {

using enum ir::OpCode;

bool IsComparison(const OpView& op) {
  return op.Is(kEqual, kNotEqual, kLess, kLessEqual, kGreater, kGreaterEqual);
}

bool IsUnary(const OpView& op) {
  return op.Is(kAbs, kCast, kCeil, kCos, kDequantize, kElu, kExp, kFloor, kGelu, kHardSwish,
               kLeakyRelu, kLog, kLogicalNot, kLogistic, kNeg, kPrelu, kQuantize, kRelu, kRelu0To1,
               kRelu6, kReluN1To1, kRound, kRsqrt, kSign, kSin, kSqrt, kSquare, kTanh);
}

bool IsBinary(const OpView& op) {
  return IsComparison(op) ||
         op.Is(kAdd, kAddN, kAtan2, kDiv, kFloorDiv, kFloorMod, kLogicalAnd, kLogicalOr, kMaximum,
               kMinimum, kMul, kPow, kRightShift, kSquaredDifference, kStablehloShiftLeft, kSub);
}

int ConstantSlot(const OpView& op) {
  if (!IsBinary(op) || op.constant(0) == op.constant(1)) return -1;
  return op.constant(0) ? 0 : 1;
}

int FirstOperand(const OpView& op) {
  if (!IsBinary(op)) return 0;
  if (const int slot = ConstantSlot(op); slot >= 0) return 1 - slot;
  if (!op.Is(kAdd, kAddN, kMul)) return 0;
  const Bhwc left = RuntimeLayout(op.shape(0));
  const Bhwc right = RuntimeLayout(op.shape(1));
  return left[1] <= right[1] && left[2] <= right[2] && left[kChannels] == right[kChannels] ? 1 : 0;
}

bool IsLinkable(const OpView& op) {
  if (IsUnary(op)) return !op.constant(0);
  return IsBinary(op) && RuntimeLayout(op.shape(FirstOperand(op))) == RuntimeLayout(op.out_shape());
}

}  // namespace litefit::targets
