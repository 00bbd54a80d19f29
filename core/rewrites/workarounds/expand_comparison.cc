// One runtime does not broadcast a condition along a few channels, and cannot tile a bool. It can
// tile what was compared.
//
//   SELECT_V2(GREATER(x[1,8,1], 0), a[1,8,4], b)  =>  SELECT_V2(GREATER(TILE(x, [1,1,4]), 0), a, b)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ExpandComparison(const Node& node, Builder& b, const Request& /*request*/) {
  const Node comparison = node.input(0).producer();
  const Dims& shape = node.output().shape();
  if (!ops::IsComparison(comparison.code()) || !ops::IsUnderstood(comparison) ||
      node.input(0).shape() == shape) {
    return Decline("its condition is no comparison that it broadcasts");
  }
  Values compared = comparison.inputs();
  Value& runtime = compared[StoredConstant(compared[0]) ? 1 : 0];
  runtime = b.BroadcastTo(runtime, shape);
  return b.Rebuild(node, {b.Rebuild(comparison, compared), node.input(1), node.input(2)});
}

// An older one reads only the first column of a condition.
Candidate SelectInOneColumn(const Node& node, Builder& b, const Request& /*request*/) {
  const Node comparison = node.input(0).producer();
  const Value result = node.output();
  if (!ops::IsComparison(comparison.code()) || !ops::IsUnderstood(comparison) ||
      !result.is_static() || result.element_count() < 2 ||
      (node.Is(kSelect) && node.input(0).shape() != result.shape()))
    return Decline("its condition is no comparison of a fixed size");
  const Dims shape = {1, result.element_count() / result.dim(-1), 1, result.dim(-1)};
  const auto column = [&](Value x) {
    return x.is_constant() && x.rank() == 0 ? x
                                            : b.Reshape(b.BroadcastTo(x, result.shape()), shape);
  };
  const Value condition =
      b.Rebuild(comparison, {column(comparison.input(0)), column(comparison.input(1))});
  return b.Reshape(b.Rebuild(node, {condition, column(node.input(1)), column(node.input(2))}),
                   result.shape());
}

}  // namespace

extern const Rewrite kExpandComparison = {
    {"expand-comparison",
     "Tiles what a condition compares, so that SELECT_V2 need not broadcast it."},
    AnyOf<kSelectV2>,
    ExpandComparison,
    Repairs<rules::kSelectNarrowCondition>(AnyRule)};
extern const Rewrite kSelectInOneColumn = {
    {"select-in-one-column", "Compares and selects in a shape of width 1."},
    AnyOf<kSelect, kSelectV2>,
    SelectInOneColumn,
    Repairs<rules::kSelectFirstColumn>()};

}  // namespace litefit::rewrites
