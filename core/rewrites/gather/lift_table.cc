// Runtimes gather rightly along an inner axis of a rank-4 table; along the last one, a kernel may
// read past the indices.
//
//   GATHER(x[A,V], ids) {axis=1}  =>  RESHAPE(GATHER(RESHAPE(x, [1,A,V,1]), ids) {axis=2})

#include "core/base/status.h"
#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

Candidate LiftTable(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (!gather.inner().empty()) return Decline("it does not gather along the last axis");
  const Lookup lookup = Normalize(gather, b);
  const Value table = Regroup(lookup.table, LiftedShape(lookup), b);
  return GatherLike(gather, {table, lookup.rows, kLiftedAxis}, b);
}

}  // namespace

extern const Rewrite kLiftTable = {
    {"lift-table", "Adds a unit axis to a table, so that it is not gathered along its last one."},
    AnyOf<OpCode::kGather>,
    LiftTable};

}  // namespace litefit::rewrites
