// No GPU runtime has BROADCAST_TO or FILL, or tiles bools or above rank 4.
//
//   BROADCAST_TO(x[1,2,1,20,8], [1,2,4,20,8])  =>  RESHAPE(TILE(x[1,2,1,160], [1,1,4,1]))

#include "core/rewrites/layout.h"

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
  const int data = node.code() == kFill ? 1 : 0;
  if (!node.input(1 - data).is_constant()) return Decline("its shape is known only at run time");
  return b.BroadcastTo(node.input(data), node.output().shape());
}

Candidate TileFlagsAsFloats(const Node& node, Builder& b, const Request& /*request*/) {
  if (node.input(0).type() != Type::kBool) return Decline("its data is not bool");
  const Value numbers = b.Cast(node.input(0), Type::kF32);
  return b.Cast(b.Emit(kTile, {numbers, node.input(1)}), Type::kBool);
}

}  // namespace

extern const Rewrite kBroadcastAsTile = {
    {"broadcast-as-tile", "Writes BROADCAST_TO or FILL as TILE."},
    AnyOf<kBroadcastTo, kFill>,
    BroadcastAsTile,
    Repairs<rules::kUnsupportedOp>(IsGeneral)};

extern const Rewrite kTileFlagsAsFloats = {
    {"tile-flags-as-floats", "Casts a bool tensor to float and back around TILE."},
    AnyOf<kTile>,
    TileFlagsAsFloats,
    Repairs<rules::kTensorType>(IsGeneral)};

extern const Rewrite kLiftTile = {{"lift-tile", "Tiles at rank 4."},
                                  AnyOf<kTile>,
                                  LiftTile,
                                  Repairs<rules::kRankAbove4>(IsGeneral)};

}  // namespace litefit::rewrites
