// GPU runtimes have one gather: GATHER, by 1-D int32 indices.
//
//   GATHER(table[V,D], ids[1,N])        =>  RESHAPE(GATHER(table, RESHAPE(ids, [N])), [1,N,D])
//   GATHER_ND(table[H,W,D], at[N,2])    =>  GATHER(RESHAPE(table, [H*W,D]), SUM(at * [W,1]))
//   GATHER(table[B,V,D], ids[B,N])      =>  GATHER(RESHAPE(table, [B*V,D]), ids + [0,V,2V,...])
//     with batch_dims=1
//
// A runtime with no integer ops gets the same between two CASTs, while floats hold every row
// number.

#include "core/rewrites/gather/normal_form.h"
#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

Candidate FlattenIndices(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  if (IsNormal(gather)) return Decline("the indices are already 1-D");
  return GatherLike(gather, Normalize(gather, b), b);
}

Candidate FlattenIndicesAsFloats(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  if (gather.indices.is_constant()) return Decline("the indices are constant");
  if (gather.indices.rank() == 1 && gather.depth == 1 && !gather.is_batched()) {
    return Decline("the indices are already 1-D");
  }
  if (gather.table.type() != Type::kF32 && !DequantizerOfRows(gather)) {
    return Decline("a runtime with no integer ops would not take the table");
  }
  if (!CountsExactlyInFloats(gather.row_count(), request)) {
    return Decline("the GPU's floats cannot hold every row number");
  }
  return GatherLike(gather, Normalize(gather, b, Type::kF32), b);
}

}  // namespace

extern const Rewrite kFlattenIndices = {
    {"flatten-indices", "Turns a gather of any kind into a GATHER by 1-D int32 indices."},
    IsGather,
    FlattenIndices,
    Repairs<rules::kGatherIndicesRank, rules::kGatherBatchDims, rules::kLookupOperands,
            rules::kLookupTable>(IsGeneral)};

extern const Rewrite kFlattenIndicesAsFloats = {
    {"flatten-indices-as-floats",
     "Flattens a gather's indices as floats, for a runtime that has no integer ops."},
    IsGather,
    FlattenIndicesAsFloats,
    Repairs<rules::kGatherIndicesRank, rules::kGatherBatchDims, rules::kLookupOperands,
            rules::kLookupTable>(IsGeneral)};

}  // namespace litefit::rewrites
