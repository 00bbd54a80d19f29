// Along a long axis, the GPU's ARG_MAX gives any one of equal maxima, and the CPU's the first.
//
//   ARG_MAX(x[N])  =>  REDUCE_MIN(MAXIMUM((x != REDUCE_MAX(x)) * N, [0, 1, ... N - 1])) mod N
//
// The last step gives 0, as the CPU does, for a row in which nothing equals the maximum: one that
// is all NaN or all minus infinity.

#include <numeric>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate FirstMaximum(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  const std::optional<Dims> named = ReadDims(node.input(1).tensor());
  const int axis = named ? ir::NormalAxis(named->front(), x.rank()).value_or(0) : 0;
  if (!named || x.dim(axis) <= 0) return Decline("its axis is not fixed");
  // The CPU compares 8-bit values after a rescaling that rounds, or aborts.
  if (!ir::IsFloat(x.type()))
    x = x.is_quantized() ? b.Emit(kDequantize, {x}) : b.Cast(x, Type::kI32);
  RETURN_IF_ERROR(b.status());
  const Dims shape = x.shape();
  const int64_t size = shape[axis];
  RETURN_IF_ERROR(b.Reserve(size * ByteWidth(Type::kI32)));
  std::vector<int64_t> places(size);
  std::iota(places.begin(), places.end(), 0);

  const Value rows = b.Reshape(x, {1, ir::ElementCount(DimSpan(shape).first(axis)), size,
                                   ir::ElementCount(DimSpan(shape).subspan(axis + 1))});
  const Value is_other = b.Emit(kNotEqual, {rows, b.Reduce(kReduceMax, rows, {2}, true)});
  const Value count = b.Scalar(Type::kI32, static_cast<double>(size));
  const Value late = b.Emit(kMul, {b.Cast(is_other, Type::kI32), count});
  const Value place = b.Emit(kMaximum, {late, b.Ints({1, 1, size, 1}, places)});
  const Value first = b.Emit(kFloorMod, {b.Reduce(kReduceMin, place, {2}, true), count});
  return b.Cast(b.Reshape(first, node.output().shape()), node.output().type());
}

}  // namespace

extern const Rewrite kFirstMaximum = {
    {"first-maximum", "Writes ARG_MAX as the least index at which the data equals its maximum."},
    AnyOf<kArgMax>,
    FirstMaximum,
    Repairs<rules::kArgMaxTies>()};

}  // namespace litefit::rewrites
