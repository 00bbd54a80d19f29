// GPU kernels treat their two operands differently: one may be expanded, or be an integer constant,
// only in second place.
//
//   ADD(small, large)  =>  ADD(large, small)
//   LESS(c, x)         =>  GREATER(x, c)
//   SUB(c, x)          =>  ADD(NEG(x), c)

#include <optional>

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// The op that gives the same result with its operands swapped.
std::optional<OpCode> Mirrored(OpCode code) {
  if (code == kLess) return kGreater;
  if (code == kGreater) return kLess;
  if (code == kLessEqual) return kGreaterEqual;
  if (code == kGreaterEqual) return kLessEqual;
  if (AnyOf<kAdd, kMul, kEqual, kNotEqual, kSquaredDifference>(code)) return code;
  return std::nullopt;
}

bool Swaps(OpCode code) { return code == kSub || Mirrored(code); }

Candidate SwapOperands(const Node& node, Builder& b, const Request& /*request*/) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  const Tensor& result = node.output().tensor();
  if (left == right) return Decline("the operands are one tensor");
  if (node.code() != kSub) {
    return b.EmitAs(result, Mirrored(node.code()).value_or(kAdd), {right, left}, node.attributes());
  }
  if (!left.is_constant() || result.quantization) return Decline("it needs no other order");
  return b.EmitAs(result, kAdd, {b.Emit(-right), left}, node.attributes());
}

}  // namespace

extern const Rewrite kSwapOperands = {
    {"swap-operands", "Puts the operands of an elementwise op in the order that GPU kernels need."},
    Swaps,
    SwapOperands,
    Repairs<rules::kAddExpandsFirstOperand, rules::kIntegerConstantFirst>(MayRestOnOperands)};

}  // namespace litefit::rewrites
