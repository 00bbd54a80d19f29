// Runtimes gather rightly along an inner axis of a rank-4 table. Along the last axis a kernel may
// read past the indices, and at a lower rank a dequantised constant is laid out wrongly.
//
//   GATHER(x[A,V], ids) {axis=1}      =>  GATHER(RESHAPE(x, [1,A,V,1]), ids) {axis=2}
//   GATHER(DEQUANTIZE(t[V,D]), ids)   =>  GATHER(DEQUANTIZE(t[1,1,V,D]), ids) {axis=2}

#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

Candidate LiftTable(const Node& node, Builder& b, const Request& /*request*/) {
  for (const Gather& found : GathersAt(node)) {
    ASSIGN_OR_RETURN(const Gather gather, ReadGather(found.node));
    const Value stored = StoredConstant(gather.table);
    const bool dequantized = stored != gather.table && stored.is_quantized();
    if (!dequantized && (stored || !IsNormal(gather) || !gather.inner().empty())) {
      return Decline("its rank does no harm");
    }
    const Lookup lookup = Normalize(gather, b);
    const Value table = Regroup(lookup.table, LiftedShape(lookup), b);
    b.Replace(gather.result, GatherLike(gather, {table, lookup.rows, kLiftedAxis}, b));
  }
  return NewOutputs();
}

}  // namespace

extern const Rewrite kLiftTable = {
    {"lift-table", "Gathers along the third axis of a table that is viewed at rank 4."},
    IsGatherOrDequantize,
    LiftTable,
    Repairs<rules::kGatherLastAxis>(AnyRule)};

}  // namespace litefit::rewrites
