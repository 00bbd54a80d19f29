// OpenGL has no booleans and no integers, but it has FLOOR, which makes a step of any slope.
//
//   CAST(GREATER(a, b))        =>  -FLOOR(clamp(b - a, -1, 0))
//   CAST(CAST(x, int32), f32)  =>  FLOOR(RELU(x)) - FLOOR(RELU(-x))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// -1 where x is negative, and else 0.
Value Below(Value x, Builder& b) {
  const Value top = b.Emit(kMinimum, {x, b.Scalar(Type::kF32, 0)});
  return b.Emit(kFloor, {b.Emit(kMaximum, {top, b.Scalar(Type::kF32, -1)})});
}

Value Compared(const Node& comparison, Builder& b) {
  const OpCode code = comparison.code();
  const int first = AnyOf<kGreater, kLessEqual>(code) ? 1 : 0;
  Value gap = b.Emit(kSub, {comparison.input(first), comparison.input(1 - first)});
  if (AnyOf<kEqual, kNotEqual>(code)) gap = b.Emit(kNeg, {b.Emit(kAbs, {gap})});
  if (AnyOf<kGreater, kLess, kNotEqual>(code)) return b.Emit(kNeg, {Below(gap, b)});
  return b.Emit(kAdd, {Below(gap, b), b.Scalar(Type::kF32, 1)});
}

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.output().type() != Type::kF32) return Decline("its result is not float32");
  const Node maker = node.code() == kSign ? node : node.input(0).producer();
  const Value x = maker.input(0);
  if (x.type() != Type::kF32 || !ops::IsUnderstood(maker))
    return Decline("it does not start from floats");
  if (node.code() == kSign) return b.Emit(kSub, {Below(x, b), Below(b.Emit(kNeg, {x}), b)});
  if (ops::IsComparison(maker.code())) return Compared(maker, b);
  if (maker.code() != kCast || maker.output().type() != Type::kI32)
    return Decline("it follows no comparison and no truncation");
  const auto whole = [&](Value y) { return b.Emit(kFloor, {b.Emit(kRelu, {y})}); };
  return b.Emit(kSub, {whole(x), whole(b.Emit(kNeg, {x}))});
}

}  // namespace

extern const Rewrite kCompareByFloor = {
    {"compare-by-floor",
     "Computes a comparison, a sign or a truncation with FLOOR; a NaN, or two equal "
     "infinities, may give another answer.",
     Fidelity::kRounding},
    AnyOf<kCast, kSign>,
    Apply,
    Repairs<rules::kNoShader>()};

}  // namespace litefit::rewrites
