#include "core/rewrites/pointwise.h"

namespace litefit::rewrites {

bool IsPointwise(OpCode code) {
  return ops::IsUnaryElementwise(code) || ops::IsBinaryElementwise(code) ||
         AnyOf<kSelect, kSelectV2, kAddN>(code);
}

Value RebuildPointwise(Builder& b, const Node& node, const Values& operands) {
  if (node.code() == kSelect && operands[0].shape() != operands[1].shape()) {
    return b.EmitAs(node.output().tensor(), kSelectV2, operands);
  }
  return b.Rebuild(node, operands);
}

Values BroadcastOperands(Builder& b, const Node& node) {
  Values operands = node.inputs();
  if (node.code() == kSelect && operands[0].rank() == 1 && node.output().rank() > 1) {
    Dims shape = operands[0].shape();
    shape.resize(node.output().rank(), 1);
    operands[0] = b.Reshape(operands[0], shape);
  }
  return operands;
}

}  // namespace litefit::rewrites
