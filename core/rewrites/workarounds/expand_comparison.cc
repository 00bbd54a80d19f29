// One runtime does not broadcast a condition along a few channels, and cannot tile a bool. It can
// tile what was compared.
//
//   SELECT_V2(GREATER(x[1,8,1], 0), a[1,8,4], b)  =>  SELECT_V2(GREATER(TILE(x, [1,1,4]), 0), a, b)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ExpandComparison(const Node& node, Builder& b, const Request& /*request*/) {
  const Node comparison = node.input(0).producer();
  const Dims& shape = node.output().shape();
  if (!ops::IsComparison(comparison.code()) || !ops::IsUnderstood(comparison) ||
      node.input(0).shape() == shape) {
    return Decline("its condition is no comparison that it broadcasts");
  }
  Values compared = comparison.inputs();
  Value& runtime = compared[StoredConstant(compared[0]) ? 1 : 0];
  runtime = b.BroadcastTo(runtime, shape);
  return b.Rebuild(node, {b.Rebuild(comparison, compared), node.input(1), node.input(2)});
}

}  // namespace

extern const Rewrite kExpandComparison = {
    {"expand-comparison",
     "Tiles what a condition compares, so that SELECT_V2 need not broadcast it."},
    AnyOf<kSelectV2>,
    ExpandComparison,
    Repairs<rules::kSelectNarrowCondition>(AnyRule)};

}  // namespace litefit::rewrites
