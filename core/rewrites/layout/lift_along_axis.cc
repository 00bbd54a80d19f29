// Ops that work along one axis find it rightly only at rank 4, where the last axis is the channels.
//
//   SOFTMAX(x[10])  =>  RESHAPE(SOFTMAX(x[1,1,1,10]), [10])

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate LiftAlongAxis(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const bool names_axis = node.Is(kArgMax, kCumsum);
  if (x.rank() == 0) return Decline("its input is a scalar");
  ASSIGN_OR_RETURN(const int axis, names_axis ? ops::ReadAxis(node.input(1), x) : x.rank() - 1);

  const Layout layout(x.shape(), AlongAxis(x.rank(), axis));
  Values inputs = node.inputs_with(0, layout.Apply(b, x));
  if (names_axis) inputs[1] = b.Scalar(Type::kI32, layout.Axis(axis));
  return b.ReshapeAll(b.RebuildAll(node, inputs), node);
}

}  // namespace

extern const Rewrite kLiftAlongAxis = {
    {"lift-along-axis", "Computes SOFTMAX, CUMSUM, ARG_MAX or TOPK_V2 at rank 4."},
    AnyOf<kArgMax, kCumsum, kSoftmax, kTopkV2>,
    LiftAlongAxis,
    Repairs<rules::kLastAxisMisplaced>(AnyRule)};

}  // namespace litefit::rewrites
