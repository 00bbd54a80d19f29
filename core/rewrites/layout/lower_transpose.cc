// GPU runtimes transpose up to rank 4. Axes that stay neighbours are merged; what then still needs
// more is done in steps, each of which swaps two neighbouring blocks of axes.
//
//   TRANSPOSE(x[1,2,4,2,4,8], [0,1,3,2,4,5])  =>  RESHAPE(TRANSPOSE(x[2,4,2,32], [0,2,1,3]))

#include <algorithm>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

struct Transposition {
  Dims shape;
  Dims permutation;
};

// Drops the axes of size 1, and merges those that stay neighbours.
Transposition Simplify(DimSpan shape, DimSpan permutation) {
  Dims renumbered(shape.size(), -1);
  for (int axis = 0, kept = 0; axis < ir::Rank(shape); ++axis) {
    if (shape[axis] != 1) renumbered[axis] = kept++;
  }
  // The first axis and the size of each run, in the order of the result.
  Dims firsts;
  Dims sizes;
  int64_t previous = -2;
  for (const int64_t axis : permutation) {
    if (renumbered[axis] < 0) continue;
    if (renumbered[axis] != previous + 1) {
      firsts.push_back(axis);
      sizes.push_back(1);
    }
    sizes.back() = ir::Times(sizes.back(), shape[axis]);
    previous = renumbered[axis];
  }
  Transposition simple{.shape = sizes};
  for (size_t run = 0; run < firsts.size(); ++run) {
    const int64_t place = std::ranges::count_if(firsts, [&](int64_t f) { return f < firsts[run]; });
    simple.permutation.push_back(place);
    simple.shape[place] = sizes[run];
  }
  return simple;
}

Value TransposeAtRank4(Builder& b, Value x, const Transposition& simple) {
  const int lead = kGpuRank - ir::Rank(simple.shape);
  Dims permutation = ir::Iota(lead);
  for (const int64_t axis : simple.permutation) permutation.push_back(lead + axis);
  return b.Transpose(b.Reshape(x, WithRank(simple.shape, kGpuRank)), permutation);
}

// Moves the run of axes that belongs first among those that are out of place, and says what is
// left.
Value MoveOneRun(Builder& b, Value x, Transposition& left) {
  const int rank = ir::Rank(left.shape);
  const int64_t done = left.permutation[0] == 0 ? 1 : 0;
  const int64_t next = left.permutation[done];
  const DimSpan shape = left.shape;
  const Dims blocks = {ElementCount(shape.first(done)),
                       ElementCount(shape.subspan(done, next - done)), shape[next],
                       ElementCount(shape.subspan(next + 1))};
  x = TransposeAtRank4(b, x, Simplify(blocks, {0, 2, 1, 3}));
  std::rotate(left.shape.begin() + done, left.shape.begin() + next, left.shape.begin() + next + 1);
  for (int i = 0; i < rank; ++i) {
    int64_t& axis = left.permutation[i];
    if (axis >= done && axis <= next) axis = axis == next ? done : axis + 1;
  }
  left = Simplify(left.shape, left.permutation);
  return x;
}

Candidate LowerTranspose(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Dims permutation, ops::ReadPermutation(node));
  Value x = node.input(0);
  Transposition left = Simplify(x.shape(), permutation);
  while (ir::Rank(left.shape) > kGpuRank) x = MoveOneRun(b, x, left);
  if (ir::Rank(left.shape) > 1) x = TransposeAtRank4(b, x, left);
  return b.Reshape(x, node.output().shape());
}

Candidate MergeTransposes(const Node& node, Builder& b, const Request& /*request*/) {
  const Node earlier = node.input(0).producer();
  if (!earlier || !ops::IsA(earlier, kTranspose)) return Decline("it stands alone");
  ASSIGN_OR_RETURN(const Dims first, ops::ReadPermutation(earlier));
  ASSIGN_OR_RETURN(Dims both, ops::ReadPermutation(node));
  for (int64_t& axis : both) axis = first[axis];
  return b.Transpose(earlier.input(0), both);
}

}  // namespace

extern const Rewrite kLowerTranspose = {
    {"lower-transpose", "Transposes at rank 4, in several steps if need be."},
    AnyOf<kTranspose>,
    LowerTranspose,
    Repairs<rules::kRankAbove4>(IsGeneral)};

extern const Rewrite kMergeTransposes = {
    {"merge-transposes", "Merges transposes that follow one another."},
    AnyOf<kTranspose>,
    MergeTransposes,
    kCleansUp};

}  // namespace litefit::rewrites
