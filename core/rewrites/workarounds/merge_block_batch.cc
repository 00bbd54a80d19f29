// The GPU moves blocks between space and depth only for a batch of 1. No block spans two images, so
// the images can be stacked.
//
//   SPACE_TO_DEPTH(x[3,4,6,8])  =>  RESHAPE(SPACE_TO_DEPTH(x[1,12,6,8]), [3,2,3,32])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate MergeBlockBatch(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.dim(0) == 1) return Decline("its batch is 1 already");
  const Value stacked = b.Reshape(x, {1, ir::Times(x.dim(0), x.dim(1)), x.dim(2), x.dim(3)});
  return b.Reshape(b.Rebuild(node, {stacked}), node.output().shape());
}

}  // namespace

extern const Rewrite kMergeBlockBatch = {
    {"merge-block-batch", "Merges the batch of SPACE_TO_DEPTH or DEPTH_TO_SPACE into the height."},
    AnyOf<kSpaceToDepth, kDepthToSpace>,
    MergeBlockBatch,
    Repairs<rules::kBlocksBatch>(IsGeneral)};

}  // namespace litefit::rewrites
