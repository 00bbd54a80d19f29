// SLICE of a tensor that the file calls dynamic has a dynamic result, which no GPU runtime takes.
// STRIDED_SLICE sizes its result at start-up.
//
//   SLICE(x[?,8], [0,2], [-1,4])  =>  STRIDED_SLICE(x, the first axis masked, 2:6)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SliceWithMasks(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (!x.tensor().is_declared_dynamic()) return Decline("its input is static");
  ASSIGN_OR_RETURN(const ops::SliceSpec slice, ops::ReadSlice(node));
  Dims end(x.rank(), 0);
  int64_t begin_mask = 0;
  int64_t end_mask = 0;
  for (int axis = 0; axis < std::min(x.rank(), 31); ++axis) {
    const bool to_end = slice.whole[axis] || slice.count[axis] == kUnknown;
    if (slice.whole[axis]) begin_mask |= int64_t{1} << axis;
    if (to_end) end_mask |= int64_t{1} << axis;
    if (!to_end) end[axis] = slice.begin[axis] + slice.count[axis];
  }
  return b.Emit(kStridedSlice, {x, b.Ints(slice.begin), b.Ints(end), b.Ints(slice.stride)},
                {opt::kBeginMask(begin_mask), opt::kEndMask(end_mask)});
}

}  // namespace

extern const Rewrite kSliceWithMasks = {
    {"slice-with-masks", "Writes a SLICE of a dynamic tensor as STRIDED_SLICE."},
    AnyOf<kSlice>,
    SliceWithMasks,
    Repairs<rules::kDynamicTensor>(IsGeneral)};

}  // namespace litefit::rewrites
