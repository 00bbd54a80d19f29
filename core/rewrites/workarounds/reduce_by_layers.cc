// OpenGL reduces only by pooling, by a mean over all pixels, and by layers.
//
//   SUM(x[R,C], axis 1)          =>  FULLY_CONNECTED(x[1,1,R,C], ones[1,C])
//   REDUCE_MAX(x[A,N,B], axis 1) =>  MAX_POOL_2D(x[1,A,N,B], 1 by N)

#include <vector>

#include "core/rewrites/taps.h"

namespace litefit::rewrites {
namespace {

// Along axis 2 of [1, outer, terms, inner].
Value Total(Value x, bool is_mean, Builder& b) {
  const int64_t terms = x.dim(2);
  const int64_t inner = x.dim(3);
  const bool is_one_row = x.dim(1) == 1 && (is_mean || inner > 1);
  if (inner == 1 && !is_one_row) {
    const double weight = is_mean ? 1 / static_cast<double>(terms) : 1;
    return b.Emit(kFullyConnected,
                  {b.Reshape(x, {1, 1, x.dim(1), terms}), b.Filled({1, terms}, weight), Value()},
                  {opt::kKeepNumDims(true)});
  }
  const Value mean =
      is_one_row ? b.Reduce(kMean, x, {1, 2}) : Pool(kAveragePool2D, x, /*height=*/1, b);
  return is_mean ? mean : b.Emit(mean * static_cast<double>(terms));
}

Candidate Apply(const Node& node, Builder& b, const Request& /*request*/) {
  Value x = node.input(0);
  if (!x.is_static() || x.element_count() == 0) return Decline("its data has no fixed size");
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(node));
  // One row of pixels rounds as the image does.
  if (x.is_quantized() && node.Is(kMean) && reduced == std::vector{false, true, true, false}) {
    const Value row = b.Reshape(x, {x.dim(0), 1, x.dim(1) * x.dim(2), x.dim(3)});
    return b.Rebuild(node, {row, node.input(1)}, node.attributes());
  }
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  const Dims shape = x.shape();
  const bool negates = node.code() == kReduceMin;
  if (negates) x = b.Emit(-x);
  int64_t outer = 1;
  for (int axis = 0; axis < ir::Rank(shape); ++axis) {
    int64_t terms = 1;
    for (; axis < ir::Rank(shape) && (reduced[axis] || shape[axis] == 1); ++axis)
      terms *= shape[axis];
    if (terms > 1) {
      x = b.Reshape(x, {1, outer, terms, ElementCount(DimSpan(shape).subspan(axis))});
      RETURN_IF_ERROR(b.status());
      x = node.Is(kSum, kMean) ? Total(x, node.code() == kMean, b)
                               : Pool(kMaxPool2D, x, /*height=*/1, b);
    }
    if (axis < ir::Rank(shape)) outer *= shape[axis];
  }
  return b.Reshape(negates ? b.Emit(-x) : x, node.output().shape());
}

}  // namespace

extern const Rewrite kExtremeByPool = {
    {"extreme-by-pool", "Finds a maximum or a minimum with MAX_POOL_2D."},
    AnyOf<kReduceMax, kReduceMin>,
    Apply,
    Repairs<rules::kNoShader>()};

extern const Rewrite kSumByLayer = {
    {"sum-by-layer", "Sums or averages with a layer of equal weights, or with a pool.",
     Fidelity::kRounding},
    AnyOf<kSum, kMean>,
    Apply,
    Repairs<rules::kNoShader, rules::kTiledMean>()};

}  // namespace litefit::rewrites
