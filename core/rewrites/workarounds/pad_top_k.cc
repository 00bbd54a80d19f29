// The GPU's TOPK_V2 reads its last axis four at a time, and misses a remainder. Equal values come
// in the order of their indices, so padding at the end is never picked.
//
//   TOPK_V2(x[1,50], k)  =>  TOPK_V2(CONCATENATION(x, -inf[1,2]), k)

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kLanes = 4;

Candidate PadTopK(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32 || !x.is_static() || x.dim(-1) % kLanes == 0 ||
      !node.output().is_static()) {
    return Decline("it has no static float axis with a remainder");
  }
  const Layout layout(x.shape(), AlongAxis(x.rank(), x.rank() - 1));
  Dims shape = layout.Shape(x.shape());
  shape.back() = kLanes - x.dim(-1) % kLanes;
  const Value padding = b.Filled(shape, -kInfinity);
  return b.ReshapeAll(
      b.RebuildAll(node, {b.Concat({layout.Apply(b, x), padding}, 3), node.input(1)}), node);
}

}  // namespace

extern const Rewrite kPadTopK = {
    {"pad-top-k", "Pads the input of TOPK_V2 to a multiple of 4 with values that never win."},
    AnyOf<kTopkV2>,
    PadTopK,
    Repairs<rules::kTopKTail, rules::kTopKShortAxis>(IsGeneral)};

}  // namespace litefit::rewrites
