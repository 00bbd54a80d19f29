// A factor that fp16 does not hold is applied in steps that it does. All but one are powers of two,
// so the CPU rounds as before.
//
//   MUL(x, 1e-8)  =>  MUL(MUL(x, 1e-8 * 2^14), 2^-14)

#include <cmath>

#include "core/analysis/bounds.h"
#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

// The constant is brought to within this many doublings of 1.
constexpr int kRoom = 12;

Candidate SplitFactor(const Node& node, Builder& b, const Request& /*request*/) {
  const int slot = StoredConstant(node.input(1)) ? 1 : 0;
  const Value stored = StoredConstant(node.input(slot));
  const std::optional<Interval> range = analysis::RealInterval(stored.tensor());
  if (!range || !range->is_finite() || range->magnitude() == 0)
    return Decline("it has no finite factor");
  if (node.activation() > ir::Activation::kRelu) return Decline("it clamps its result");
  if (analysis::BoundsOf(node.output()).peak > kLargestHalf &&
      analysis::OrdinaryRange(node.output()).magnitude() > kLargestHalf) {
    return Decline("its result does not fit either");
  }
  const int size = std::ilogb(range->magnitude());
  const int excess = size - std::clamp(size, -kRoom, kRoom);
  if (excess == 0) return Decline("its factor fits");
  const Value smaller =
      MapConstant(b, stored, [&](double number) { return std::ldexp(number, -excess); });
  const bool divides = node.code() == kDiv && slot == 1;
  return TimesPowerOfTwo(b, b.Rebuild(node, node.inputs_with(slot, smaller)),
                         divides ? -excess : excess);
}

}  // namespace

extern const Rewrite kSplitFactor = {
    {"split-factor", "Applies a factor that fp16 does not hold in steps."},
    AnyOf<kMul, kDiv>,
    SplitFactor,
    Guards<rules::kConstantOverflows, rules::kConstantVanishes>()};

}  // namespace litefit::rewrites
