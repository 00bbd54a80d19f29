// A SELECT is a kernel of its own, while arithmetic joins the kernel before it.
//
//   SELECT(c, 0, -1e4)            =>  CAST(c) * 1e4 - 1e4
//   SELECT(c AND constant, a, b)  =>  CAST(c) * (constant * (a - b)) + b
//   SELECT(c, ids + n, ids)       =>  ids + CAST(c) * n

#include <cmath>
#include <optional>
#include <vector>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

// Then each sum is exact in fp16 too.
bool DifferExactly(double a, double b) {
  return (a == 0 || b == 0) && std::abs(a - b) <= kLargestHalf;
}

// CAST(flags) * factor. Constant flags in it become part of the factor.
Value Scaled(Value flags, double factor, Builder& b) {
  const Node both = flags.producer();
  for (const int slot : {0, 1}) {
    if (!ops::IsA(both, kLogicalAnd) || !both.input(slot).is_constant()) continue;
    std::optional<std::vector<double>> factors = ReadNumbers(both.input(slot).tensor());
    if (!factors || !b.Reserve(std::ssize(*factors) * ByteWidth(Type::kF32)).ok()) break;
    const Value open = b.Cast(both.input(1 - slot), Type::kF32);
    if (absl::c_count(*factors, 0) == 0) return b.Emit(open * factor);
    for (double& number : *factors) number *= factor;
    return b.Emit(open * b.Floats(both.input(slot).shape(), *factors));
  }
  return b.Emit(b.Cast(flags, Type::kF32) * factor);
}

Candidate SelectAsSum(const Node& node, Builder& b, const Request& /*request*/) {
  const Value result = node.output();
  const Values operands = BroadcastOperands(b, node);
  const Value flags = operands[0];
  if (!result.is_static() || result.is_quantized()) return Decline("its sizes are not fixed");
  if (result.type() == Type::kI32) {
    const Node sum = operands[1].producer();
    const std::optional<analysis::WithNumber> offset = analysis::ReadWithNumber(sum);
    if (!sum.Is(kAdd) || !offset || offset->x != operands[2] || flags.shape() != result.shape())
      return Decline("its branches differ by no constant");
    const Value step = b.Emit(b.Cast(flags, Type::kI32) * b.Scalar(Type::kI32, offset->number));
    return b.Emit(step + operands[2]);
  }
  const std::optional<double> if_so = analysis::UniformValue(operands[1]);
  const std::optional<double> if_not = analysis::UniformValue(operands[2]);
  if (result.type() != Type::kF32 || !if_so || !if_not || !DifferExactly(*if_so, *if_not))
    return Decline("it does not choose between 0 and one number");
  const Value step = Scaled(flags, *if_so - *if_not, b);
  return b.BroadcastTo(*if_not == 0 ? step : b.Emit(step + *if_not), result.shape());
}

}  // namespace

extern const Rewrite kSelectAsSum = {
    {"select-as-sum", "Writes a choice between two constants, or two offsets, as arithmetic."},
    AnyOf<kSelect, kSelectV2>,
    SelectAsSum,
    kCleansUp};

}  // namespace litefit::rewrites
