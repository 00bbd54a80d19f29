// A GPU's ATAN2 is undefined for two zeros.

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// At the origin x becomes 1, or -1 for a negative zero, which gives the CPU's angle.
Candidate AvoidOrigin(const Node& node, Builder& b, const Request& /*request*/) {
  const Value y = node.input(0);
  const Value x = node.input(1);
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  const Value at_origin = b.Emit({kEqual, {b.Emit(Abs(x) + Abs(y)), 0}});
  const Value unit = b.Clamp(b.Emit(1 / x), -1, 1);
  return b.Emit(kAtan2, {y, b.Emit(kSelectV2, {at_origin, unit, x})});
}

}  // namespace

extern const Rewrite kAvoidOrigin = {
    {"avoid-origin", "Keeps ATAN2 from two zeros, where the GPU's is undefined."},
    AnyOf<kAtan2>,
    AvoidOrigin,
    Repairs<rules::kAngleOfZero>()};

}  // namespace litefit::rewrites
