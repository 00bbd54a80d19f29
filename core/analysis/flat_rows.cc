#include "core/analysis/flat_rows.h"

#include <algorithm>
#include <vector>

#include "absl/algorithm/container.h"
#include "core/analysis/gather.h"
#include "core/analysis/patterns.h"
#include "core/analysis/range.h"
#include "core/analysis/weighted_sums.h"
#include "core/ops/infer.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

constexpr int kMaxOps = 32;
constexpr int64_t kChannelsRead = 8;
// A variance from subtracted squares is noise below about 2^-20 of the squared mean. These leave
// room for long rows, and for values up to 255.
constexpr double kLeastShare = 1.0 / 8;
constexpr double kLeastOffset = 2;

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

bool Differ(double least, double most) {
  return most - least > kLeastShare * std::max(-least, most);
}

// Whether a flat input leaves the layer's channels different.
bool SumsDiffer(const Node& layer) {
  const std::vector<double> sums = FirstChannelSums(layer, kChannelsRead);
  return !sums.empty() && Differ(std::ranges::min(sums), std::ranges::max(sums));
}

bool SetsApart(Value constant, const Node& reader) {
  const std::optional<Interval> range = RealInterval(StoredConstant(constant).tensor());
  if (!range) return false;
  return reader.Is(kAdd, kSub) ? range->most - range->least >= kLeastOffset
                               : Differ(range->least, range->most);
}

bool IsCentring(const Node& node) {
  const Node mean = node.input(1).producer();
  return node.Is(kSub) && mean.Is(kMean) && mean.input(0) == node.input(0) &&
         mean.output().dim(-1) == 1 && mean.output().rank() == node.output().rank();
}

// How far apart the nearest elements lie that weights tell apart; kHuge if there are none.
int64_t Spacing(Value x, const Node& reader, int& ops_left) {
  if (!IsFloat(x.type()) && !x.is_quantized()) return kHuge;
  if (x.is_constant() || IsUnpackedConstant(x)) return SetsApart(x, reader) ? 1 : kHuge;
  const Node maker = x.producer();
  if (!maker || !ops::IsUnderstood(maker)) return kHuge;
  if (IsCentring(maker) || (IsGather(maker.code()) && StoredConstant(Gather::Of(maker).table)))
    return 1;
  --ops_left;
  if (const std::optional<ProductSlots> slots = SlotsOfProduct(maker.code())) {
    const Value weights = maker.input(slots->weights);
    const Value data = StoredConstant(weights) ? maker.input(slots->data) : weights;
    // Weights are read last, since a server must ask for them.
    return (ops_left > 0 && Spacing(data, maker, ops_left) == 1) || SumsDiffer(maker) ? 1 : kHuge;
  }
  // A residual stream's last branch is the shortest way to a norm.
  Values operands = maker.inputs();
  absl::c_stable_partition(operands, [](Value operand) { return !operand.producer().Is(kAdd); });
  int64_t least = kHuge;
  for (const Value operand : operands) {
    if (!operand || least == 1 || ops_left < 0) continue;
    const int64_t own = Spacing(operand, maker, ops_left);
    if (own != kHuge) least = std::min(least, SpacingAfter(maker, operand, own));
  }
  return least;
}

}  // namespace

bool MayBeFlat(Value x, int64_t terms) {
  int ops_left = kMaxOps;
  return terms > 1 && Spacing(x, {}, ops_left) >= terms;
}

}  // namespace litefit::analysis
