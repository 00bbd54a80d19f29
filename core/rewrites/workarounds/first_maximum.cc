// Along a long axis, the GPU's ARG_MAX gives any one of equal maxima, and the CPU's the first.
//
//   ARG_MAX(x[N])  =>  REDUCE_MIN(MAXIMUM((x != REDUCE_MAX(x)) * N, [0, 1, ... N - 1])) mod N
//
// The last step gives 0, as the CPU does, for a row in which nothing equals the maximum: one that
// is all NaN or all minus infinity.

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate FirstMaximum(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  if (x.dim(axis) <= 0) return Decline("its axis is not fixed");
  // The CPU compares 8-bit values after a rescaling that rounds, or aborts.
  if (!IsFloat(x.type())) x = x.is_quantized() ? b.Emit(kDequantize, {x}) : b.Cast(x, Type::kI32);
  RETURN_IF_ERROR(b.status());
  const int64_t size = x.dim(axis);
  const Value rows = b.Reshape(x, ir::AroundAxis(x.shape(), axis));
  const Value is_other = b.Emit(kNotEqual, {rows, b.Reduce(kReduceMax, rows, {2})});
  const Value count = b.Scalar(Type::kI32, static_cast<double>(size));
  const Value late = b.Emit(b.Cast(is_other, Type::kI32) * count);
  const Value place = b.Emit(Max(late, b.Count({1, 1, size, 1}, Type::kI32)));
  const Value first = b.Emit(kFloorMod, {b.Reduce(kReduceMin, place, {2}), count});
  return b.Cast(b.Reshape(first, node.output().shape()), node.output().type());
}

}  // namespace

extern const Rewrite kFirstMaximum = {
    {"first-maximum", "Writes ARG_MAX as the least index at which the data equals its maximum."},
    AnyOf<kArgMax>,
    FirstMaximum,
    Repairs<rules::kArgMaxTies>()};

}  // namespace litefit::rewrites
