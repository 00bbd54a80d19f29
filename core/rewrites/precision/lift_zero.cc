// An epsilon below 3e-8 is 0 in fp16. Where the operand has vanished, the op gets a 1 instead. That
// never happens on the CPU, so its values stay as they are.
//
//   LOG(q), with q = p + 1e-12  =>  LOG(q + z) + z * log(1e-12), with z = 1 - |SIGN(q)|
//   DIV(a, q)                   =>  DIV(a, q + z)

#include <cmath>

#include "core/analysis/half_forms.h"
#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

// What the op gives for an operand of `least`. For a quotient that depends on the dividend.
double ValueAt(const Node& node, double least) {
  if (node.code() == kLog) return std::log(least);
  return std::pow(least,
                  node.code() == kRsqrt ? -0.5 : analysis::UniformValue(node.input(1)).value_or(0));
}

Candidate LiftZero(const Node& node, Builder& b, const Request& /*request*/) {
  const std::optional<analysis::Epsilon> epsilon = analysis::ReadEpsilon(node);
  const std::optional<int> slot = analysis::PoleSlot(node);
  if (!epsilon || !slot) return Decline("no epsilon keeps its operand from 0");
  const double wanted = node.code() == kDiv ? kInfinity : ValueAt(node, epsilon->at_pole);
  const bool fits = std::abs(wanted) <= kLargestHalf;

  Values operands = node.inputs();
  Value& q = operands[*slot];
  const Value zero =
      IsZero(b, q, /*may_be_negative=*/true, /*stored=*/!fits && node.code() != kDiv);
  q = b.Emit(q + zero);
  const Value result = b.Rebuild(node, operands);
  // What does not fit is of use only as a factor of 0.
  return fits ? b.Emit(result + Times(b, zero, wanted - ValueAt(node, 1))) : result;
}

}  // namespace

extern const Rewrite kLiftZero = {
    {"lift-zero", "Keeps an operand from 0 on a GPU that loses its epsilon."},
    AnyOf<kDiv, kLog, kPow, kRsqrt>,
    LiftZero,
    Guards<rules::kEpsilonVanishes>(),
    eval::Seeds::kOrdinary};

}  // namespace litefit::rewrites
