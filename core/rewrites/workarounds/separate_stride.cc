// A quantised 1x1 convolution is run as FULLY_CONNECTED, which knows no stride.
//
//   CONV_2D(x, w[16,1,1,8], stride 2)  =>  CONV_2D(x[:, ::2, ::2], w)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SeparateStride(const Node& node, Builder& b, const Request& /*request*/) {
  const Value weights = node.input(1);
  Attributes attributes = node.attributes();
  const Dims stride = {1, attributes.Get(opt::kStrideH), attributes.Get(opt::kStrideW), 1};
  if (weights.dim(1) != 1 || weights.dim(2) != 1 || ElementCount(stride) == 1)
    return Decline("it is not a 1x1 convolution with a stride");
  attributes.Set(opt::kStrideH, 1);
  attributes.Set(opt::kStrideW, 1);
  const auto thinned = [&](Value x) {
    const Dims& shape = node.output().shape();
    return b.StridedSlice(x, {0, 0, 0, 0}, stride, {shape[0], shape[1], shape[2], x.dim(3)});
  };
  Values inputs = node.inputs();
  // The CPU quantises float data by its range, so all of it must reach the convolution.
  if (inputs[0].type() == Type::kF32) return thinned(b.Rebuild(node, inputs, attributes));
  inputs[0] = thinned(inputs[0]);
  return b.Rebuild(node, inputs, attributes);
}

}  // namespace

extern const Rewrite kSeparateStride = {
    {"separate-stride", "Takes the stride of a 1x1 convolution with a slice of its own."},
    AnyOf<kConv2D>,
    SeparateStride,
    Repairs<rules::kQuantizedPointwise>(IsGeneral)};

}  // namespace litefit::rewrites
