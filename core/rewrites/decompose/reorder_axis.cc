// REVERSE_V2 is refused by one runtime, and miscomputed on some last axes by the other. Neither has
// a symmetric MIRROR_PAD. All of them only reorder one axis at a time, as a gather does.
//
//   REVERSE_V2(x[8,6], 1)  =>  RESHAPE(REVERSE_V2(x[1,8,6,1], 2))
//   REVERSE_V2(x[8,6], 1)  =>  GATHER(x, [5,4,3,2,1,0], axis 1)

#include <vector>

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ReverseInnerAxis(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const std::vector<bool> reversed, ops::ReadReducedAxes(node));
  const DimSpan shape = node.output().shape();
  Value x = node.input(0);
  for (int axis = 0; axis < ir::Rank(shape); ++axis) {
    if (!reversed[axis] || shape[axis] == 1) continue;
    x = b.Emit(kReverseV2, {b.Reshape(x, ir::AroundAxis(shape, axis)), b.Ints({2})});
  }
  return b.Reshape(x, shape);
}

// Picks `count` elements along an axis, the ith from source(i).
template <typename Source>
Value Pick(Builder& b, Value x, int axis, int64_t count, const Source& source) {
  if (count == kUnknown) return b.Fail(Decline("the axis is dynamic"));
  if (!b.Reserve(count * ByteWidth(Type::kI32)).ok()) return {};
  std::vector<int64_t> indices(count);
  for (int64_t i = 0; i < count; ++i) indices[i] = source(i);
  return b.Gather(x, b.Ints({count}, indices), axis);
}

Candidate ReverseAsGather(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const std::vector<bool> reversed, ops::ReadReducedAxes(node));
  Value x = node.input(0);
  for (int axis = 0; axis < std::ssize(reversed); ++axis) {
    const int64_t size = node.output().dim(axis);
    if (reversed[axis]) x = Pick(b, x, axis, size, [size](int64_t i) { return size - 1 - i; });
  }
  return x;
}

Candidate MirrorPadAsGather(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const ops::Padding padding, ops::ReadPadding(node));
  const int64_t repeats_edge = node.option(opt::kMode) == opt::MirrorMode::kSymmetric ? 1 : 0;
  Value x = node.input(0);
  // With an open batch the gather would become a slice for each mirrored element.
  if (!x.is_static() && x.rank() < kGpuRank) return Decline("it is cheaper to pad at rank 4");
  for (int axis = 0; axis < ir::Rank(padding.before); ++axis) {
    if (padding.before[axis] + padding.after[axis] == 0) continue;
    const int64_t size = node.input(0).dim(axis);
    x = Pick(b, x, axis, node.output().dim(axis), [&](int64_t i) {
      i -= padding.before[axis];
      if (i < 0) return -i - repeats_edge;
      return i < size ? i : 2 * (size - 1) - i + repeats_edge;
    });
  }
  return x;
}

constexpr Label kAsGather = {"reorder-as-gather",
                             "Writes a reversal or a mirrored padding as a gather."};

}  // namespace

extern const Rewrite kReverseInnerAxis = {
    {"reverse-inner-axis", "Reverses at rank 4, and never along the first or last axis."},
    AnyOf<kReverseV2>,
    ReverseInnerAxis,
    Repairs<rules::kReverseLastAxis>(IsGeneral)};
extern const Rewrite kReverseAsGather = {kAsGather, AnyOf<kReverseV2>, ReverseAsGather,
                                         Repairs<rules::kReverseLastAxis>(IsGeneral)};
extern const Rewrite kMirrorPadAsGather = {kAsGather, AnyOf<kMirrorPad>, MirrorPadAsGather,
                                           Repairs<rules::kPadFirstAxis>(IsGeneral)};

}  // namespace litefit::rewrites
