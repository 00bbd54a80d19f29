// The delegate's releases abort on a select among computed operands of one element. Where the
// result has one element too, tiling them to its shape changes nothing.
//
//   SELECT(c[1,1], a[1,1], b[1,1])  =>  SLICE(SELECT_V2(c, TILE(a, [1,2]), TILE(b, [1,2])))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SelectAPair(const Node& node, Builder& b, const Request& /*request*/) {
  const Value result = node.output();
  if (!result.is_static() || result.element_count() != 1) return Decline("it has several elements");
  const auto twice = [&](Value one) {
    return one.is_constant() ? b.Reshape(one, {}) : b.BroadcastTo(b.Reshape(one, {1, 1}), {1, 2});
  };
  const Value pair = b.Emit(kSelectV2, {node.input(0), twice(node.input(1)), twice(node.input(2))});
  return b.Reshape(b.SliceAxis(pair, -1, 0, 1), result.shape());
}

}  // namespace

extern const Rewrite kSelectAPair = {
    {"select-a-pair", "Selects two copies of a single element, and keeps one."},
    AnyOf<kSelect, kSelectV2>,
    SelectAPair,
    Repairs<rules::kSelectOneValue>()};

}  // namespace litefit::rewrites
