// Ops that work along one axis find it rightly only at rank 4, where the last axis is the channels.
//
//   SOFTMAX(x[10])  =>  RESHAPE(SOFTMAX(x[1,1,1,10]), [10])

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

Candidate LiftAlongAxis(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const bool names_axis = AnyOf<kArgMax, kCumsum>(node.code());
  const std::optional<Dims> named = names_axis ? ReadDims(node.input(1).tensor()) : Dims{-1};
  if (!named || named->size() != 1) return Decline("its axis is known only at run time");
  const std::optional<int> axis = ir::NormalAxis(named->front(), x.rank());
  if (!axis) return Decline("its input is a scalar");

  const Layout layout(x.shape(), AlongAxis(x.rank(), *axis));
  Values inputs = node.inputs();
  inputs[0] = layout.Apply(b, x);
  if (names_axis) inputs[1] = b.Scalar(Type::kI32, layout.Axis(*axis));
  Values results = b.Rebuild(node, inputs);
  for (size_t slot = 0; slot < results.size(); ++slot) {
    results[slot] = b.Reshape(results[slot], node.output(slot).shape());
  }
  return results;
}

}  // namespace

extern const Rewrite kLiftAlongAxis = {
    {"lift-along-axis", "Computes SOFTMAX, CUMSUM, ARG_MAX or TOPK_V2 at rank 4."},
    AnyOf<kArgMax, kCumsum, kSoftmax, kTopkV2>,
    LiftAlongAxis,
    Repairs<rules::kLastAxisMisplaced>(MayRestOnOperands)};

}  // namespace litefit::rewrites
