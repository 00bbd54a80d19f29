// OpenGL has no booleans and no integers, but it has FLOOR, which makes a step of any slope.
//
//   CAST(GREATER(a, b))        =>  -FLOOR(clamp(b - a, -1, 0))
//   CAST(CAST(x, int32), f32)  =>  FLOOR(RELU(x)) - FLOOR(RELU(-x))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// -1 where x is negative, and else 0.
ir::Formula Below(const ir::Formula& x) { return Floor(Max(Min(x, 0), -1)); }

Value Compared(const Node& comparison, Builder& b) {
  const OpCode code = comparison.code();
  const int first = AnyOf<kGreater, kLessEqual>(code) ? 1 : 0;
  Value gap = b.Emit(comparison.input(first) - comparison.input(1 - first));
  if (AnyOf<kEqual, kNotEqual>(code)) gap = b.Emit(-Abs(gap));
  if (AnyOf<kGreater, kLess, kNotEqual>(code)) return b.Emit(-Below(gap));
  return b.Emit(Below(gap) + 1);
}

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.output().type() != Type::kF32) return Decline("its result is not float32");
  const Node maker = node.code() == kSign ? node : node.input(0).producer();
  const Value x = maker.input(0);
  if (x.type() != Type::kF32 || !ops::IsUnderstood(maker))
    return Decline("it does not start from floats");
  if (node.code() == kSign) return b.Emit(Below(x) - Below(-x));
  if (ops::IsComparison(maker.code())) return Compared(maker, b);
  if (maker.code() != kCast || maker.output().type() != Type::kI32)
    return Decline("it follows no comparison and no truncation");
  return b.Emit(Floor(Relu(x)) - Floor(Relu(-x)));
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
