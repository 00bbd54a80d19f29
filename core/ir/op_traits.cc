#include "core/ir/op_traits.h"

namespace litefit::ir {

bool IsUnaryElementwise(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kAbs:
    case kCast:
    case kCeil:
    case kComplexAbs:
    case kCos:
    case kDequantize:
    case kElu:
    case kExp:
    case kFakeQuant:
    case kFloor:
    case kGelu:
    case kHardSwish:
    case kImag:
    case kLeakyRelu:
    case kLog:
    case kLogicalNot:
    case kLogistic:
    case kNeg:
    case kQuantize:
    case kReal:
    case kRelu:
    case kRelu0To1:
    case kRelu6:
    case kReluN1To1:
    case kRound:
    case kRsqrt:
    case kSign:
    case kSin:
    case kSqrt:
    case kSquare:
    case kTanh:
      return true;
    default:
      return false;
  }
}

bool IsBinaryElementwise(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kAdd:
    case kAtan2:
    case kBitwiseXor:
    case kDiv:
    case kFloorDiv:
    case kFloorMod:
    case kLogicalAnd:
    case kLogicalOr:
    case kMaximum:
    case kMinimum:
    case kMul:
    case kPow:
    case kPrelu:
    case kRightShift:
    case kSquaredDifference:
    case kSub:
      return true;
    default:
      return IsComparison(code);
  }
}

bool IsComparison(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kEqual:
    case kGreater:
    case kGreaterEqual:
    case kLess:
    case kLessEqual:
    case kNotEqual:
      return true;
    default:
      return false;
  }
}

bool IsReduction(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kMean:
    case kReduceAll:
    case kReduceAny:
    case kReduceMax:
    case kReduceMin:
    case kReduceProd:
    case kSum:
      return true;
    default:
      return false;
  }
}

bool IsReshape(OpCode code) {
  return code == OpCode::kReshape || code == OpCode::kSqueeze || code == OpCode::kExpandDims;
}

}  // namespace litefit::ir
