// No GPU runtime has BROADCAST_TO, or tiles above rank 4.
//
//   BROADCAST_TO(x[1,2,1,20,8], [1,2,4,20,8])  =>  RESHAPE(TILE(x[1,2,1,160], [1,1,4,1]))

#include "core/ir/constant.h"
#include "core/rewrites/shape/axiswise.h"

namespace litefit::rewrites {
namespace {

Candidate LiftTile(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  const std::optional<Dims> multiples = ReadDims(node.input(1).tensor());
  if (!multiples) return Decline("its multiples are known only at run time");
  std::vector<bool> touched;
  for (const int64_t multiple : *multiples) touched.push_back(multiple != 1);
  const auto tile = [&](Value x, const Layout& layout) {
    return b.Tile(x, layout.Spread(*multiples, 1));
  };
  return b.Reshape(EmitAxiswise(b, node.input(0), touched, shape, tile), shape);
}

Candidate BroadcastAsTile(const Node& node, Builder& b, const Request& /*request*/) {
  return b.BroadcastTo(node.input(0), node.output().shape());
}

}  // namespace

extern const Rewrite kBroadcastAsTile = {{"broadcast-as-tile", "Writes BROADCAST_TO as TILE."},
                                         AnyOf<OpCode::kBroadcastTo>,
                                         BroadcastAsTile};

extern const Rewrite kLiftTile = {
    {"lift-tile", "Tiles at rank 4."}, AnyOf<OpCode::kTile>, LiftTile};

}  // namespace litefit::rewrites
