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

Candidate LiftElementwise(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  Values operands = BroadcastOperands(b, node);
  const Layout layout(shape, BroadcastKinds(operands, ir::Rank(shape)));
  for (Value& operand : operands) {
    if (!operand.is_constant() || operand.rank() > 0) operand = layout.Apply(b, operand);
  }
  if (operands == node.inputs()) return Decline("it has this layout already");
  return b.Reshape(RebuildPointwise(b, node, operands), shape);
}

}  // namespace

extern const Rewrite kLiftElementwise = {
    {"lift-elementwise", "Computes an elementwise op at rank 4, with a leading 1."},
    IsPointwise,
    LiftElementwise,
    Repairs<rules::kBroadcastLayout, rules::kScalarTensor, rules::kSelectConditionRank>(
        MayRestOnOperands)};

}  // namespace litefit::rewrites
