// A reduction does not care for the order of its axes.
//
//   MEAN(TRANSPOSE(x[1,H,W,C], [0,3,1,2]), axes 2 and 3)  =>  MEAN(x, axes 1 and 2)

#include <algorithm>
#include <vector>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ReduceUntransposed(const Node& node, Builder& b, const Request& /*request*/) {
  const Value data = node.input(0);
  const Node transpose = analysis::SkipViews(data).producer();
  if (!ops::IsA(transpose, kTranspose) || data.type() != Type::kF32 || !data.is_static() ||
      !transpose.output().is_static())
    return Decline("it follows no transpose of floats in a fixed size");
  ASSIGN_OR_RETURN(const Dims permutation, ops::ReadPermutation(transpose));
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(node));
  Dims axes;
  Dims kept;
  // Axes of size 1 may have come or gone between the two.
  int own = 0;
  for (const int64_t source : permutation) {
    const int64_t size = transpose.input(0).dim(static_cast<int>(source));
    if (size == 1) continue;
    while (data.dim(own) == 1) ++own;
    if (data.dim(own) != size) return Decline("a reshape has merged or split the axes");
    (reduced[own++] ? axes : kept).push_back(source);
  }
  if (axes.empty() || !std::ranges::is_sorted(kept)) return Decline("its result is transposed too");
  std::ranges::sort(axes);
  return b.Reshape(b.Reduce(node.code(), transpose.input(0), axes), node.output().shape());
}

}  // namespace

extern const Rewrite kReduceUntransposed = {
    {"reduce-untransposed", "Reduces a tensor as it was before a transpose.", Fidelity::kRounding},
    ops::IsReduction,
    ReduceUntransposed,
    kCleansUp};

}  // namespace litefit::rewrites
