#include "core/rewrites/gather/tables.h"

#include "core/ops/versions.h"

namespace litefit::rewrites {

Value GatherHalves(const Lookup& lookup, Builder& b) {
  const Value rows =
      b.EmitUnchecked(kGather, {lookup.table, lookup.rows}, {opt::kAxis(lookup.axis)});
  return b.Cast(b.WithVersion(rows, ops::NewestVersion(kGather, ops::Interpreter::kWeb)),
                Type::kF32);
}

Node DequantizerOfRows(const Gather& gather) {
  const Tensor& table = gather.table.tensor();
  if (!table.constant || ByteWidth(table.type) != 1) return {};
  if (!table.quantization || !table.quantization->per_tensor()) return {};
  Node user = gather.result.sole_user();
  if (user && ops::IsReshape(user.code()) && ops::IsUnderstood(user))
    user = user.output().sole_user();
  const bool found =
      user && ops::IsA(user, kDequantize) && SameQuantization(table, user.input(0).tensor());
  return found ? user : Node();
}

}  // namespace litefit::rewrites
