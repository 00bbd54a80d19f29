// OpenGL fails on a RESHAPE that changes the first axis, as the one after a flattened gather does.
//
//   RESHAPE(GATHER(table[V,D], ids[N]), [1,N,D])  =>  GATHER(table[1,V,D], ids[N]) on axis 1

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  const Value rows = node.input(0);
  const Node gather = rows.producer();
  const int rank = node.output().rank();
  if (!ops::IsA(gather, kGather) || gather.option(opt::kBatchDims) != 0 ||
      gather.input(1).rank() != 1 || !rows.sole_user())
    return Decline("it is not the one reader of a plain gather");
  const Value table = gather.input(0);
  const int axis = NormalAxis(gather.option(opt::kAxis), rows.rank()).value_or(0);
  const int64_t outer = ElementCount(DimSpan(rows.shape()).first(axis));
  Dims shape = node.output().shape();
  // Any axis will do that has the rows' count, and as much before it.
  for (int place = rank - 1; place >= 0 && table.is_static() && rows.unknown_dims() <= 1; --place) {
    if (shape[place] != rows.dim(axis) || ElementCount(DimSpan(shape).first(place)) != outer)
      continue;
    shape[place] = table.dim(axis);
    return b.Gather(b.Reshape(table, shape), gather.input(1), place);
  }
  return Decline("it splits the gathered axis, or merges it with another");
}

}  // namespace

extern const Rewrite kGatherIntoShape = {
    {"gather-into-shape", "Gives a gather's table the axes that its result is to have."},
    AnyOf<kReshape>,
    Apply,
    Repairs<rules::kBatchSizesDiffer>()};

}  // namespace litefit::rewrites
