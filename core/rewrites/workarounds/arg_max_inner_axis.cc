// Along the channels, the GPU's ARG_MAX also looks at the spare ones that round them up to a
// multiple of 4. Along any other axis it does not.
//
//   ARG_MAX(x[8,10], axis 1)  =>  RESHAPE(ARG_MAX(x[1,8,10,1], axis 2), [8])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ArgMaxInnerAxis(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  if (axis != x.rank() - 1) return Decline("it does not reduce the last axis");
  const Value rows = b.Reshape(x, {1, node.output().element_count(), x.dim(-1), 1});
  return b.Reshape(b.Rebuild(node, {rows, b.Scalar(Type::kI32, 2)}), node.output().shape());
}

}  // namespace

extern const Rewrite kArgMaxInnerAxis = {
    {"arg-max-inner-axis", "Appends a unit axis, so that ARG_MAX does not run along the channels."},
    AnyOf<kArgMax>,
    ArgMaxInnerAxis,
    Repairs<rules::kArgMaxPadding, rules::kArgMaxTies>(IsGeneral)};

}  // namespace litefit::rewrites
