// An unrolled loop leaves choices that were made long ago, and the runtimes stumble over their
// constant conditions.
//
//   SELECT_V2(true, x, y)  =>  x

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  const std::optional<double> holds = analysis::UniformValue(node.input(0));
  if (!holds) return Decline("its condition varies");
  return b.BroadcastTo(node.input(*holds != 0 ? 1 : 2), node.output().shape());
}

}  // namespace

extern const Rewrite kDecidedSelect = {
    {"decided-select", "Replaces a SELECT whose condition is constant by what it chooses."},
    AnyOf<kSelect, kSelectV2>,
    Apply,
    Repairs<rules::kSelectConditionRank>(AnyRule)};

}  // namespace litefit::rewrites
