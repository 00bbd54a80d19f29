// GPU runtimes take slices only at ranks 3 and 4, going forwards, with int32 bounds inside the
// tensor and no masks that change the rank.
//
//   STRIDED_SLICE(x[1,2,128,2], shrinking axis 1)  =>  RESHAPE(SLICE(x), [1,128,2])
//   STRIDED_SLICE(x[8], from 7 by -2)              =>  SLICE(REVERSE_V2(x)) at rank 4

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate PlainSlice(const Node& node, Builder& b, const Request& /*request*/) {
  absl::StatusOr<ops::SliceSpec> slice = ops::ReadSlice(node);
  if (!slice.ok()) return Decline("its bounds are known only at run time");
  if (node.output().element_count() == 0) return Decline("its result is empty");
  Value x = node.input(0);
  std::vector<bool> touched(x.rank());
  for (int axis = 0; axis < x.rank(); ++axis) {
    touched[axis] = !slice->whole[axis];
    if (touched[axis] && x.dim(axis) == kUnknown) {
      return DeclineAloud("it cuts a dynamic axis; --input-shape or --pin-shapes fixes that");
    }
    if (slice->stride[axis] > 0) continue;
    x = b.Emit(kReverseV2, {x, b.Ints({axis})});
    slice->begin[axis] = x.dim(axis) - 1 - slice->begin[axis];
    slice->stride[axis] *= -1;
  }
  const Value cut = EmitAxiswise(b, x, touched, slice->count, [&](Value y, const Layout& layout) {
    Dims count = layout.Spread(slice->count, kUnknown);
    for (int axis = 0; axis < layout.rank(); ++axis) {
      if (count[axis] == kUnknown) count[axis] = y.dim(axis);
    }
    return b.StridedSlice(y, layout.Spread(slice->begin, 0), layout.Spread(slice->stride, 1),
                          count);
  });
  return b.Reshape(cut, node.output().shape());
}

}  // namespace

extern const Rewrite kPlainSlice = {
    {"plain-slice", "Writes a slice at rank 4, going forwards, with plain bounds."},
    AnyOf<kSlice, kStridedSlice>,
    PlainSlice,
    Repairs<rules::kSliceBoundsMisread, rules::kSliceBeginUnclamped>(IsGeneral)};

}  // namespace litefit::rewrites
