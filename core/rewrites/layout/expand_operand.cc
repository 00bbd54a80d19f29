// Some kernels cannot broadcast an operand, and none can along more than four axes.
//
//   ADD(a[1,20,1], b[1,1,32])  =>  ADD(TILE(a, [1,1,32]), b)

#include "core/rewrites/pointwise.h"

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
    if (ir::WithRank(operands[slot].shape(), ir::Rank(shape)) != shape) {
      operands[slot] = b.BroadcastTo(operands[slot], shape);
    }
  }
  if (operands == node.inputs()) return Decline("no operand is broadcast");
  return RebuildPointwise(b, node, operands);
}

constexpr Label kLabel = {"expand-operand", "Tiles an operand that the GPU cannot broadcast."};

}  // namespace

extern const Rewrite kExpandFirstOperand = {
    kLabel, Broadcasts, ExpandOperands<0b001>,
    Repairs<rules::kBroadcastMisread, rules::kShaderBroadcast>(MayRestOnOperands)};
extern const Rewrite kExpandSecondOperand = {
    kLabel, Broadcasts, ExpandOperands<0b010>,
    Repairs<rules::kBroadcastMisread, rules::kShaderBroadcast>(MayRestOnOperands)};
extern const Rewrite kExpandAllOperands = {
    kLabel, Broadcasts, ExpandOperands<0b111>,
    Repairs<rules::kBroadcastMisread, rules::kShaderBroadcast>(MayRestOnOperands)};

}  // namespace litefit::rewrites
