// Ops whose output has their inputs' shape, after any broadcast.

#include "core/ir/infer/rules.h"
#include "core/ir/op_traits.h"

namespace litefit::ir::infer {
namespace {

Outputs Converted(const Inputs& in) { return One(in.OutputType(in.type(0)), in.shape(0)); }

Outputs Dequantize(const Inputs& in) { return One(Type::kF32, in.shape(0)); }

Outputs PartOfComplex(const Inputs& in) {
  return One(in.type(0) == Type::kComplex128 ? Type::kF64 : Type::kF32, in.shape(0));
}

Outputs Bucketize(const Inputs& in) { return One(Type::kI32, in.shape(0)); }

Outputs Bitcast(const Inputs& in) {
  const Type type = in.OutputType(in.type(0));
  const int from = ByteWidth(in.type(0));
  const int to = ByteWidth(type);
  if (from == 0 || to == 0) return in.Reject("the types have no size in bytes");
  Dims shape = in.shape(0);
  if (from > to) shape.push_back(from / to);
  if (from < to) {
    if (shape.empty() || !MayEqual(shape.back(), to / from)) {
      return in.Reject("the last axis of ", ToString(shape), " does not make one ", Name(type));
    }
    shape.pop_back();
  }
  return One(type, shape);
}

Outputs Normalized(const Inputs& in) {
  if (in.rank(0) == 0) return in.Reject("a scalar has no axis to normalise");
  // A softmax may widen 8 bits to 16.
  const bool may_widen = in.op().code == OpCode::kSoftmax && ByteWidth(in.type(0)) == 1;
  return One(may_widen ? in.OutputType(in.type(0)) : in.type(0), in.shape(0));
}

Outputs Binary(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  std::optional<Dims> shape = in.op().code == OpCode::kAtan2 ? Unify(in.shape(0), in.shape(1))
                                                             : Broadcast(in.shape(0), in.shape(1));
  if (!shape) return in.RejectShapes(0, 1);
  if (IsComparison(in.op().code)) return One(Type::kBool, *std::move(shape));
  // A quantised product may have another width than its factors.
  const bool may_differ = in.op().code == OpCode::kMul && in.tensor(0).quantization &&
                          in.type(0) == Type::kI16 && ByteWidth(in.OutputType(Type::kI16)) == 1;
  return One(may_differ ? in.OutputType(in.type(0)) : in.type(0), *std::move(shape));
}

Outputs AddN(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  std::optional<Dims> shape = in.shape(0);
  for (int slot = 1; slot < in.count(); ++slot) {
    shape = Unify(*shape, in.shape(slot));
    if (!shape) return in.RejectShapes(0, slot);
  }
  return One(in.type(0), *shape);
}

absl::Status ExpectBranches(const Inputs& in) {
  if (in.type(0) != Type::kBool) return in.Reject("the condition is not bool");
  if (in.type(1) != in.type(2)) return in.Reject("the branches differ in type");
  return absl::OkStatus();
}

// The condition has the branches' shape, is a scalar, or picks whole rows.
Outputs Select(const Inputs& in) {
  RETURN_IF_ERROR(ExpectBranches(in));
  if (ElementCount(Concat({in.shape(0), in.shape(1), in.shape(2)})) == 1) {
    return One(in.type(1), Dims(std::max({in.rank(0), in.rank(1), in.rank(2)}), 1));
  }
  const std::optional<Dims> shape = Unify(in.shape(1), in.shape(2));
  if (!shape) return in.RejectShapes(1, 2);
  const bool by_row = in.rank(0) == 1 && !shape->empty() && MayEqual(in.shape(0)[0], (*shape)[0]);
  if (in.rank(0) > 0 && !by_row && !Compatible(in.shape(0), *shape)) return in.RejectShapes(0, 1);
  return One(in.type(1), *shape);
}

Outputs SelectV2(const Inputs& in) {
  RETURN_IF_ERROR(ExpectBranches(in));
  const std::optional<Dims> branches = Broadcast(in.shape(1), in.shape(2));
  if (!branches) return in.RejectShapes(1, 2);
  const std::optional<Dims> shape = Broadcast(in.shape(0), *branches);
  if (!shape) return in.RejectShapes(0, 1);
  return One(in.type(1), *shape);
}

}  // namespace

Rule ElementwiseRule(OpCode code) {
  if (IsBinaryElementwise(code)) return {Binary, 2};
  using enum OpCode;
  switch (code) {
    case kCast:
    case kQuantize:
      return {Converted, 1};
    case kDequantize:
      return {Dequantize, 1};
    case kComplexAbs:
    case kImag:
    case kReal:
      return {PartOfComplex, 1};
    case kBitcast:
      return {Bitcast, 1};
    case kBucketize:
      return {Bucketize, 1};
    case kL2Normalization:
    case kLocalResponseNormalization:
    case kLogSoftmax:
    case kSoftmax:
      return {Normalized, 1};
    case kDensify:
    case kZerosLike:
      return {LikeFirstInput, 1};
    case kAddN:
      return {AddN, 2};
    case kSelect:
      return {Select, 3};
    case kSelectV2:
      return {SelectV2, 3};
    default:
      return IsUnaryElementwise(code) ? Rule{LikeFirstInput, 1} : Rule{};
  }
}

}  // namespace litefit::ir::infer
