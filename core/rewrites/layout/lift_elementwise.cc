// GPU runtimes line up an op's operands rightly only at rank 4 with a leading 1, and take no rank
// above 4. Axes that all operands broadcast alike can be merged.
//
//   ADD(x[20,8], c[20,8])          =>  RESHAPE(ADD(x[1,1,20,8], c[1,1,20,8]))
//   MUL(x[2,3,4,5,6], y[1,1,1,5,6])  =>  RESHAPE(MUL(x[1,24,5,6], y[1,1,5,6]))

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

// An axis's kind says which operands are broadcast along it. A dynamic one may be so at run time.
Dims BroadcastKinds(const Values& operands, int rank) {
  Dims kinds(rank, 0);
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    const Dims shape = WithRank(operands[slot].shape(), rank);
    for (int axis = 0; axis < rank; ++axis) {
      if (shape[axis] == kUnknown && operands.size() > 1) kinds[axis] = Layout::kAlone;
      if (shape[axis] == 1 && kinds[axis] != Layout::kAlone) kinds[axis] |= 1 << (slot % 8);
    }
  }
  return kinds;
}

Values Lifted(Builder& b, Values operands, const Dims& shape) {
  const Layout layout(shape, BroadcastKinds(operands, ir::Rank(shape)));
  for (Value& operand : operands) {
    if (!operand.is_constant() || operand.rank() > 0) operand = layout.Apply(b, operand);
  }
  return operands;
}

Candidate LiftElementwise(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  const Values operands = Lifted(b, BroadcastOperands(b, node), shape);
  if (operands == node.inputs()) return Decline("it has this layout already");
  return b.Reshape(RebuildPointwise(b, node, operands), shape);
}

// The delegate reshapes no booleans, so the comparison is lifted with its select.
Candidate LiftSelect(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  const Node comparison = node.input(0).producer();
  if (!ops::IsComparison(comparison.code()) || node.input(0).shape() != shape)
    return Decline("its condition is no comparison of its own shape");
  const Values all =
      Lifted(b, {comparison.input(0), comparison.input(1), node.input(1), node.input(2)}, shape);
  const Value condition = b.Rebuild(comparison, {all[0], all[1]});
  return b.Reshape(RebuildPointwise(b, node, {condition, all[2], all[3]}), shape);
}

constexpr Label kLabel = {"lift-elementwise",
                          "Computes an elementwise op at rank 4, with a leading 1."};

}  // namespace

extern const Rewrite kLiftElementwise = {
    kLabel, IsPointwise, LiftElementwise,
    Repairs<rules::kBroadcastLayout, rules::kScalarTensor, rules::kSelectConditionRank>(
        MayRestOnOperands)};
extern const Rewrite kLiftSelect = {kLabel, AnyOf<kSelect, kSelectV2>, LiftSelect,
                                    Repairs<rules::kOperandRank>()};

}  // namespace litefit::rewrites
