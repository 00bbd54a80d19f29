// Some kernels cannot broadcast an operand, and none can along more than four axes.
//
//   ADD(a[1,20,1], b[1,1,32])  =>  ADD(TILE(a, [1,1,32]), b)

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

bool Broadcasts(OpCode code) { return IsPointwise(code) && !ops::IsUnaryElementwise(code); }

// Expands each operand whose bit is set in kSlots to the shape of the result.
template <unsigned kSlots>
Candidate ExpandOperands(const Node& node, Builder& b, const Request& /*request*/) {
  const Dims& shape = node.output().shape();
  if (node.code() == kAddN) return Decline("it does not broadcast");
  Values operands = BroadcastOperands(b, node);
  for (size_t slot = 0; slot < operands.size(); ++slot) {
    if ((kSlots >> slot & 1) == 0) continue;
    if (WithRank(operands[slot].shape(), ir::Rank(shape)) != shape) {
      operands[slot] = b.BroadcastTo(operands[slot], shape);
    }
  }
  if (operands == node.inputs()) return Decline("no operand is broadcast");
  return RebuildPointwise(b, node, operands);
}

template <unsigned kSlots>
constexpr Rewrite kExpand = {
    {"expand-operand", "Tiles an operand that the GPU cannot broadcast."},
    Broadcasts,
    ExpandOperands<kSlots>,
    Repairs<rules::kBroadcastMisread, rules::kOldCpuKernel, rules::kSelectOneValue,
            rules::kShaderBroadcast>(MayRestOnOperands)};

}  // namespace

extern const Rewrite kExpandFirstOperand = kExpand<0b001>;
extern const Rewrite kExpandSecondOperand = kExpand<0b010>;
extern const Rewrite kExpandAllOperands = kExpand<0b111>;

}  // namespace litefit::rewrites
