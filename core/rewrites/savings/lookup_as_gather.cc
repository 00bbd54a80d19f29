// A lookup gives its rows as a batch, which takes a reshape before it and one after.
//
//   RESHAPE(EMBEDDING_LOOKUP(ids[N], table[V,D]), [1,N,D])  =>  GATHER(table[1,V,D], ids, axis 1)

#include "core/analysis/gather.h"
#include "core/rewrites/rewrite.h"
#include "litefit/v1/options.pb.h"

namespace litefit::rewrites {
namespace {

Candidate LookupAsGather(const Node& node, Builder& b, const Request& request) {
  const analysis::Gather gather = analysis::Gather::Of(node);
  const Value table = gather.table;
  if (request.options.gather_strategy() > v1::GATHER_STRATEGY_AUTO)
    return Decline("--gather-strategy would take it apart again");
  if (!table.is_constant() || table.type() != Type::kF32 || table.rank() != 2 || gather.axis != 0 ||
      gather.batch_dims != 0 || gather.indices.rank() != 1 || !gather.result.is_static())
    return Decline("it does not look up the rows of a float constant by a list");
  return b.Reshape(b.Gather(b.Lift(table, 3), gather.indices, 1), gather.result.shape());
}

}  // namespace

extern const Rewrite kLookupAsGather = {
    {"lookup-as-gather", "Gathers a table's rows in the layout in which they are used."},
    AnyOf<kEmbeddingLookup, kGather>,
    LookupAsGather,
    kCleansUp};

}  // namespace litefit::rewrites
