// Grouped attention repeats each head of its keys and values, which takes three ops.
//
//   RESHAPE(TILE(RESHAPE(k[1,2,T,D], [1,2,1,T*D]), [1,1,3,1]), [1,6,T,D])
//     =>  RESIZE_NEAREST_NEIGHBOR(k, [6,T])

#include <algorithm>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// A place in it, plus a half, is exact in fp16.
constexpr int64_t kMaxSide = 1024;

Candidate RepeatAtOnce(const Node& reshape, Builder& b, const Request& /*request*/) {
  const Node tile = reshape.input(0).producer();
  const Value result = reshape.output();
  if (!ops::IsA(tile, kTile) || !tile.output().is_static() || !result.is_static() ||
      result.type() != Type::kF32 || result.rank() != 4 || result.element_count() == 0)
    return Decline("it follows no TILE of floats in a fixed size");
  const DimSpan once = tile.input(0).shape();
  const auto [small, large] = std::ranges::mismatch(once, tile.output().shape());
  if (small == once.end()) return Decline("nothing is repeated");
  const int64_t times = *large / *small;
  // Each block of this many elements comes that many times in a row.
  const int64_t block = ElementCount({small, static_cast<size_t>(once.end() - small)});
  if (times < 1 || ElementCount(once) * times != result.element_count() ||
      block != result.dim(2) * result.dim(3) || result.dim(1) % times != 0 ||
      std::max(result.dim(1), result.dim(2)) > kMaxSide)
    return Decline("it does not repeat the slices of the second axis");
  const Value x = b.Reshape(tile.input(0),
                            {result.dim(0), result.dim(1) / times, result.dim(2), result.dim(3)});
  // From the centres, no place falls near an edge, where it might round either way.
  return b.Emit(kResizeNearestNeighbor, {x, b.Ints({result.dim(1), result.dim(2)})},
                {opt::kHalfPixelCenters(true)});
}

}  // namespace

extern const Rewrite kRepeatAtOnce = {
    {"repeat-at-once", "Repeats the heads of grouped attention with one resize."},
    ops::IsReshape,
    RepeatAtOnce,
    kCleansUp};

}  // namespace litefit::rewrites
