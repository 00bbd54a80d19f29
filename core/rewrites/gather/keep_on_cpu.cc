// A runtime that claims a gather and then cannot build it loses the whole model. One that takes
// only version 1 leaves version 2 on the CPU instead, at no cost to the runtimes that have no cap.
//
//   GATHER(table, ids)  =>  GATHER.v2(table, ids)
//
// Where that does not help, every runtime turns down indices of rank 2.
//
//   GATHER(table, ids[N])  =>  RESHAPE(GATHER(table, RESHAPE(ids, [1,N])))

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {
namespace {

Candidate KeepOnCpu(const Node& gather, Builder& b, const Request& /*request*/) {
  if (gather.op().version > 1) return Decline("it is above version 1 already");
  const Node cast = gather.input(1).producer();
  if (cast.code() == kCast && cast.input(0).type() == Type::kF32 &&
      cast.op().lineage == gather.op().lineage) {
    return Decline("its indices went through floats only to bring it to the GPU");
  }
  const Value rows = b.Rebuild(gather, gather.inputs());
  return b.WithVersion(rows, std::max(rows.producer().op().version, 2));
}

Candidate UnflattenIndices(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (gather.table.type() == Type::kF32) return Decline("a float table has better forms");
  return GatherLike(gather, {gather.table, b.Lift(gather.indices, 2), gather.axis}, b);
}

}  // namespace

extern const Rewrite kUnflattenIndices = {
    {"unflatten-indices",
     "Gives a gather 2-D indices, so that a runtime which would fail on it leaves it on the CPU."},
    AnyOf<kGather>,
    UnflattenIndices,
    Repairs<rules::kGatherConstantIndices>(AnyRule)};

extern const Rewrite kKeepGatherOnCpu = {
    {"keep-gather-on-cpu",
     "Marks a gather as version 2, so that a runtime which would fail on its table refuses the "
     "version and leaves it on the CPU."},
    AnyOf<kGather>,
    KeepOnCpu,
    Repairs<rules::kGatherConstantTable>(AnyRule)};

}  // namespace litefit::rewrites
