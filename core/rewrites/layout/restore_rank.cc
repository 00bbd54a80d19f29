// GPU runtimes read a tensor's first axis as the batch, so they line up operands of unequal rank
// otherwise than the CPU does. Converters make such pairs by squeezing one operand.
//
//   ADD(a[1,20,32], b[20,32])  =>  ADD(a, RESHAPE(b, [1,20,32]))

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate RestoreRank(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.input(0).rank() == node.input(1).rank()) return Decline("the ranks are equal");
  const int rank = node.output().rank();
  return b.Rebuild(node, {b.Lift(node.input(0), rank), b.Lift(node.input(1), rank)});
}

}  // namespace

extern const Rewrite kRestoreRank = {
    {"restore-rank", "Gives both operands of an elementwise op the rank of its result."},
    ops::IsBinaryElementwise,
    RestoreRank,
    Repairs<rules::kUnequalRanks, rules::kQuantizedUnequalRanks, rules::kBroadcastBatch>(
        MayRestOnOperands)};

}  // namespace litefit::rewrites
