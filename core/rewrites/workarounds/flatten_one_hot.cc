// GPU runtimes make one-hot rows only from a list of indices, and only along the last axis.
//
//   ONE_HOT(ids[2,3], 6, axis 1)  =>  TRANSPOSE(RESHAPE(ONE_HOT(RESHAPE(ids, [6]), 6), [2,3,6]))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate FlattenOneHot(const Node& node, Builder& b, const Request& /*request*/) {
  const Value indices = node.input(0);
  const int rank = indices.rank();
  const int64_t axis = NormalAxis(node.option(opt::kAxis), rank + 1).value_or(rank);
  if (rank == 1 && node.option(opt::kAxis) == -1) return Decline("it has that form already");
  Values inputs = node.inputs();
  inputs[0] = b.Flatten(indices);
  const Value rows = b.Rebuild(node, inputs, Attributes{opt::kAxis(-1)});
  Dims order = ir::Iota(rank);
  order.insert(order.begin() + axis, rank);
  return b.Transpose(b.Reshape(rows, ir::Concat({indices.shape(), {node.output().dim(axis)}})),
                     order);
}

}  // namespace

extern const Rewrite kFlattenOneHot = {
    {"flatten-one-hot", "Gives ONE_HOT a list of indices, and its new axis last."},
    AnyOf<kOneHot>,
    FlattenOneHot,
    Repairs<rules::kOneHotIndices, rules::kOneHotAxis>(IsGeneral)};

}  // namespace litefit::rewrites
