// Matrices that all meet the same one can stand side by side, so that none has to be repeated.
//
//   BATCH_MATMUL(a[1,H,M,K], b[B,H,K,N])  =>  BATCH_MATMUL(a, b as [1,H,K,B*N]) as [B,H,M,N]
//
// Where the right side is the one that is broadcast, the left's matrices become rows.

#include <algorithm>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

// x, seen as `shape`, with its axes in `order`, and then seen as `result`.
Value Regrouped(Builder& b, Value x, DimSpan shape, DimSpan order, DimSpan result) {
  Dims kept;
  std::ranges::copy_if(order, std::back_inserter(kept), [&](int64_t at) { return shape[at] != 1; });
  if (std::ranges::is_sorted(kept)) return b.Reshape(x, result);
  Dims sorted = kept;
  std::ranges::sort(sorted);
  const int lead = std::max(kGpuRank - ir::Rank(kept), 0);
  Dims sizes(lead, 1);
  Dims permutation = ir::Iota(lead);
  for (size_t place = 0; place < kept.size(); ++place) {
    sizes.push_back(shape[sorted[place]]);
    permutation.push_back(lead + (std::ranges::find(sorted, kept[place]) - sorted.begin()));
  }
  return b.Reshape(b.Transpose(b.Reshape(x, sizes), permutation), result);
}

Candidate BroadcastAsColumns(const Node& node, Builder& b, const Request& /*request*/) {
  if (!node.input(0).is_static() || !node.input(1).is_static() || node.output().rank() < 3 ||
      node.input(0).type() != Type::kF32 || node.input(1).type() != Type::kF32)
    return Decline("it is no batch of float matrices of a fixed size");
  const Dims& result = node.output().shape();
  const int rank = ir::Rank(result);
  const Dims left = WithRank(node.input(0).shape(), rank);
  const Dims right = WithRank(node.input(1).shape(), rank);
  Dims shared;
  Dims of_left;
  Dims of_right;
  for (int axis = 0; axis < rank - 2; ++axis)
    (left[axis] == right[axis] ? shared : (left[axis] == 1 ? of_right : of_left)).push_back(axis);
  if (of_left.empty() && of_right.empty()) return Decline("no side is broadcast");

  const auto count = [&](DimSpan axes) {
    int64_t product = 1;
    for (const int64_t axis : axes) product *= result[axis];
    return product;
  };
  const int64_t rows = rank - 2;
  const int64_t columns = rank - 1;
  const int64_t left_depth = node.option(opt::kAdjX) ? rows : columns;
  const int64_t right_depth = node.option(opt::kAdjY) ? columns : rows;
  const int64_t depth = left[left_depth];
  const Value stacked =
      Regrouped(b, node.input(0), left,
                ir::Concat({shared, of_left, {rows + columns - left_depth, left_depth}}),
                {1, count(shared), count(of_left) * result[rows], depth});
  const Value abreast =
      Regrouped(b, node.input(1), right,
                ir::Concat({shared, {right_depth}, of_right, {rows + columns - right_depth}}),
                {1, count(shared), depth, count(of_right) * result[columns]});
  const Value product =
      b.Rebuild(node, {stacked, abreast}, node.attributes().Without(opt::kAdjX, opt::kAdjY));
  const Dims order = ir::Concat({shared, of_left, {rows}, of_right, {columns}});
  Dims shape;
  for (const int64_t axis : order) shape.push_back(result[axis]);
  return Regrouped(b, product, shape, ir::Inverse(order), result);
}

}  // namespace

extern const Rewrite kBroadcastAsColumns = {
    {"broadcast-as-columns",
     "Joins the matrices that meet the same one, in place of repeating that one for each.",
     Fidelity::kRounding},
    AnyOf<kBatchMatmul>,
    BroadcastAsColumns,
    Repairs<rules::kMatmulBroadcast>(AnyRule)};

}  // namespace litefit::rewrites
