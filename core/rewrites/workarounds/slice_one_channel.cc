// On OpenGL, release 2.12 slices rightly only a tensor of one channel.
//
//   SLICE(x[1,H,W,C], columns a to b)  =>  SLICE(x[1,H,W*C,1], columns a*C to b*C)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SliceOneChannel(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  if (!x.is_static() || node.output().element_count() < 1) return Decline("it has no fixed size");
  ASSIGN_OR_RETURN(const ops::SliceSpec slice, ops::ReadSlice(node));
  Dims shape = x.shape();
  for (int axis = 0; axis < ir::Rank(shape); ++axis) {
    if (slice.whole[axis]) continue;
    const Dims around = ir::AroundAxis(shape, axis);
    const int64_t inner = around[3];
    shape[axis] = slice.count[axis];
    if (inner > 1 && slice.stride[axis] != 1) return Decline("it skips whole rows");
    x = b.Reshape(x, {1, around[1], around[2] * inner, 1});
    x = b.StridedSlice(x, {0, 0, slice.begin[axis] * inner, 0}, {1, 1, slice.stride[axis], 1},
                       {1, around[1], shape[axis] * inner, 1});
  }
  return b.Reshape(x, slice.result_shape);
}

}  // namespace

extern const Rewrite kSliceOneChannel = {
    {"slice-one-channel", "Slices a view that has one channel."},
    AnyOf<kSlice, kStridedSlice>,
    SliceOneChannel,
    Repairs<rules::kSliceFirstChannel>()};

}  // namespace litefit::rewrites
