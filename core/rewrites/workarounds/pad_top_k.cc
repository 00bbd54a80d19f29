// The GPU's TOPK_V2 reads its last axis four at a time, and misses a remainder. Equal values come
// in the order of their indices, so padding at the end is never picked.
//
//   TOPK_V2(x[1,50], k)  =>  TOPK_V2(CONCATENATION(x, -inf[1,2]), k)

#include <limits>
#include <vector>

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
  RETURN_IF_ERROR(b.Reserve(ir::ElementCount(shape) * ByteWidth(Type::kF32)));
  const std::vector<double> lowest(ir::ElementCount(shape),
                                   -std::numeric_limits<double>::infinity());
  const Value padding = b.Constant(MakeNumbers(Type::kF32, shape, lowest));
  const Values top = b.Rebuild(node, {b.Concat({layout.Apply(b, x), padding}, 3), node.input(1)});
  return Values{b.Reshape(top[0], node.output(0).shape()),
                b.Reshape(top[1], node.output(1).shape())};
}

}  // namespace

extern const Rewrite kPadTopK = {
    {"pad-top-k", "Pads the input of TOPK_V2 to a multiple of 4 with values that never win."},
    AnyOf<kTopkV2>,
    PadTopK,
    Repairs<rules::kTopKTail, rules::kTopKShortAxis>(IsGeneral)};

}  // namespace litefit::rewrites
