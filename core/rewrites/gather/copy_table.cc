// One runtime cannot gather from a constant, and neither can from a dequantised float16 one. Both
// take a copy, which is made on each inference. The file keeps the table at its stored size.
//
//   GATHER(table[V,D], ids)  =>  GATHER(CONCATENATION(top[1,1,V/2,D], rest[1,1,V/2,D]), ids)

#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

// `count` blocks of a table from block `first` on, shaped as `shape` with that many along `axis`.
Value Blocks(Value table, Dims shape, int axis, int64_t first, int64_t count, Builder& b) {
  const Value stored = StoredConstant(table);
  const int64_t bytes_each = StoredBytes(stored.tensor()) / shape[axis];
  shape[axis] = count;
  const Value part = b.Constant(MakeConstant(
      stored.type(), shape, stored.tensor().data.Slice(first * bytes_each, count * bytes_each)));
  return stored == table ? part : b.Rebuild(table.producer(), {part});
}

Candidate CopyTable(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (gather.indices.is_constant()) return Decline("it can be folded");
  return GatherFromCopy(gather, b);
}

constexpr Label kLabel = {
    "copy-table", "Gathers from a copy of a constant table, which is made on each inference."};

}  // namespace

Candidate GatherFromCopy(const Gather& gather, Builder& b) {
  const Value stored = StoredConstant(gather.table);
  if (!stored || gather.table.type() != Type::kF32 || !IsFloat(stored.type()) ||
      !HasPlainData(stored.tensor())) {
    return Decline("the table is not a float constant");
  }
  // Halves would be stored beside the whole that other ops still read.
  const bool shared = gather.table.users().size() > 1 || stored.users().size() > 1;
  const Lookup lookup = Normalize(gather, b);
  RETURN_IF_ERROR(b.status());
  const Dims shape = LiftedShape(lookup);
  const int axis = shape[1] > 1 ? 1 : kLiftedAxis;
  if (shape[axis] == 1) return Decline("the table has one row");
  if (shared) {
    // A lone operand must not start with a 1.
    const Dims whole =
        axis == 1 ? Dims{shape[1], 1, shape[2], shape[3]} : Dims{shape[2], 1, 1, shape[3]};
    const Value copy = b.Emit(kConcatenation, {b.Reshape(lookup.table, whole)}, {opt::kAxis(0)});
    return GatherLike(gather, {copy, lookup.rows, axis == 1 ? kLiftedAxis : 0}, b);
  }
  const int64_t half = shape[axis] / 2;
  const Value top = Blocks(gather.table, shape, axis, 0, half, b);
  const Value rest = Blocks(gather.table, shape, axis, half, shape[axis] - half, b);
  return GatherLike(gather, {b.Concat({top, rest}, axis), lookup.rows, kLiftedAxis}, b);
}

extern const Rewrite kCopyTable = {kLabel, AnyOf<kGather>, CopyTable,
                                   Repairs<rules::kGatherConstantTable>(IsGeneral)};

}  // namespace litefit::rewrites
