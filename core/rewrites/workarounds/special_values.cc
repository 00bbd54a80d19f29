// Forms that keep a GPU's function from the values that it gets wrong. Each function is its own
// formula.
//
// Hazards: angle-of-zero, spare-channels-nan.

#include "core/analysis/half_forms.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// At the origin x becomes 1, or -1 for a negative zero, which gives the CPU's angle.
Candidate AvoidOrigin(const Node& node, Builder& b, const Request& /*request*/) {
  const Value y = node.input(0);
  const Value x = node.input(1);
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  const Value at_origin = b.With(kEqual, b.Emit(kAdd, {b.Emit(kAbs, {x}), b.Emit(kAbs, {y})}), 0);
  const Value unit = b.Clamp(b.Emit(kDiv, {b.Scalar(Type::kF32, 1), x}), -1, 1);
  return b.Emit(kAtan2, {y, b.Emit(kSelectV2, {at_origin, unit, x})});
}

// No real channel of x - REDUCE_MAX(x) is above 0, but a spare one may be far above.
Candidate CapExponent(const Node& node, Builder& b, const Request& /*request*/) {
  const Node exp = node.input(0).producer();
  if (exp.code() != kExp || exp.input(0).type() != Type::kF32 ||
      !analysis::SubtractsLargest(exp.input(0).producer()))
    return Decline("it sums no exponentials of what lies below a maximum");
  const Value capped = b.Emit(kExp, {b.Emit(kMinimum, {b.Scalar(Type::kF32, 0), exp.input(0)})});
  b.Replace(exp.output(), capped);
  return NewOutputs();
}

}  // namespace

extern const Rewrite kAvoidOrigin = {
    .label = {"avoid-origin", "Keeps ATAN2 from two zeros, where the GPU's is undefined."},
    .matches = AnyOf<kAtan2>,
    .apply = AvoidOrigin,
    .answers = AnyRule<rules::kAngleOfZero>};
extern const Rewrite kCapExponent = {
    .label = {"cap-exponent", "Keeps the exponentials of a softmax's spare channels finite."},
    .matches = AnyOf<kMean, kSum>,
    .apply = CapExponent,
    .answers = AnyRule<rules::kSpareChannelsNan>};

}  // namespace litefit::rewrites
