// GPU runtimes gather only by 1-D indices.
//
//   GATHER(table[V,D], ids[1,N])  =>  RESHAPE(GATHER(table, RESHAPE(ids, [N])), [1,N,D])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate FlattenIndices(const Node& gather, Builder& b, const Request& /*request*/) {
  const Value indices = gather.input(1);
  if (indices.rank() == 1) return Decline("the indices are already 1-D");
  if (gather.attributes().Int("batch_dims") != 0) return Decline("it has batch dimensions");
  if (gather.output().unknown_dims() > 1) {
    return DeclineAloud("two dimensions are dynamic; --input-shape or --pin-shapes fixes them");
  }
  const Value rows = b.Rebuild(gather, {gather.input(0), b.Flatten(indices)}).front();
  return b.Reshape(rows, gather.output().shape());
}

}  // namespace

extern const Rewrite kFlattenIndices = {
    {"flatten-indices", "Flattens a gather's indices, and restores the shape of its result."},
    AnyOf<OpCode::kGather>,
    FlattenIndices};

}  // namespace litefit::rewrites
