#include "core/analysis/flat_rows.h"

#include <algorithm>
#include <vector>

#include "core/analysis/gather.h"
#include "core/analysis/patterns.h"
#include "core/ops/infer.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

constexpr int kMaxOps = 32;

// The spacing in the op's result of elements that lie `spacing` apart in an operand.
int64_t SpacingAfter(const Node& node, Value operand, int64_t spacing) {
  if (IsView(node)) return spacing;
  Dims sizes = operand.sizes();
  int axis = operand.rank() - 1;
  for (; axis >= 0 && sizes[axis] > 0 && spacing >= sizes[axis]; --axis) spacing /= sizes[axis];
  if (axis < 0) return kHuge;
  if (node.Is(kTranspose)) {
    const Dims inverse = ir::Inverse(ops::ReadPermutation(node).value_or(ir::Iota(sizes.size())));
    axis = static_cast<int>(inverse[axis]);
    sizes = node.output().sizes();
  } else if (ops::IsReduction(node.code())) {
    const std::vector<bool> reduced = ops::ReadReducedAxes(node).value_or(std::vector<bool>());
    for (size_t at = 0; at < reduced.size(); ++at) sizes[at] = reduced[at] ? 1 : sizes[at];
  } else {
    sizes = node.output().sizes();
    axis += ir::Rank(sizes) - operand.rank();
  }
  if (axis < 0 || sizes[axis] < 2) return kHuge;
  return ir::Times(spacing, ElementCount(DimSpan(sizes).subspan(axis + 1)));
}

// Its weights need not be read.
bool IsLayer(const Node& node) {
  return node.Is(kBatchMatmul, kConv2D, kConv3D, kDepthwiseConv2D, kFullyConnected,
                 kTransposeConv) ||
         (IsGather(node.code()) && StoredConstant(Gather::Of(node).table));
}

bool IsCentring(const Node& node) {
  const Node mean = node.input(1).producer();
  return node.Is(kSub) && mean.Is(kMean) && mean.input(0) == node.input(0) &&
         mean.output().dim(-1) == 1 && mean.output().rank() == node.output().rank();
}

// How far apart the nearest elements lie that weights tell apart; kHuge if there are none.
int64_t Spacing(Value x, int& ops_left) {
  if (!IsFloat(x.type()) && !x.is_quantized()) return kHuge;
  if (x.is_constant() || IsUnpackedConstant(x)) return UniformValue(x) ? kHuge : 1;
  if (--ops_left < 0) return 1;
  const Node maker = x.producer();
  if (!maker) return kHuge;
  if (!ops::IsUnderstood(maker) || IsLayer(maker) || IsCentring(maker)) return 1;
  int64_t least = kHuge;
  for (const Value operand : maker.inputs()) {
    if (!operand || least == 1) continue;
    const int64_t own = Spacing(operand, ops_left);
    if (own != kHuge) least = std::min(least, SpacingAfter(maker, operand, own));
  }
  return least;
}

}  // namespace

bool MayBeFlat(Value x, int64_t terms) {
  int ops_left = kMaxOps;
  return terms > 1 && Spacing(x, ops_left) >= terms;
}

}  // namespace litefit::analysis
