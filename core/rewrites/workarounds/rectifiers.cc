// The GPU's LEAKY_RELU takes its slope to lie between 0 and 1, and its PRELU takes few shapes of
// slope.
//
//   LEAKY_RELU(x, alpha)  =>  MAXIMUM(x, x * alpha), or MINIMUM if alpha is above 1
//   PRELU(x, alpha)       =>  RELU(x) + MINIMUM(x, 0) * alpha

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ExpandLeakyRelu(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  const double alpha = node.option(opt::kAlpha);
  if (alpha >= 0 && alpha <= 1) return Decline("its slope is an ordinary one");
  return b.Emit(alpha > 1 ? kMinimum : kMaximum, {b.Emit(x * alpha), x});
}

Candidate ExpandPrelu(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32) return Decline("its data is not float32");
  return b.Emit(Min(x, 0) * node.input(1) + Relu(x));
}

}  // namespace

extern const Rewrite kExpandLeakyRelu = {
    {"expand-leaky-relu", "Writes LEAKY_RELU as the larger or smaller of x and its multiple."},
    AnyOf<kLeakyRelu>,
    ExpandLeakyRelu,
    Repairs<rules::kLeakySlope, rules::kLinkedNamesClash, rules::kSlopesLinked>(IsGeneral)};
extern const Rewrite kExpandPrelu = {
    {"expand-prelu", "Writes PRELU as the sum of its positive and its scaled negative part."},
    AnyOf<kPrelu>,
    ExpandPrelu,
    Repairs<rules::kPreluBatch>(AnyRule)};

}  // namespace litefit::rewrites
