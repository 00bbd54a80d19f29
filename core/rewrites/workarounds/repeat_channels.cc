// GPU runtimes misread the weights of a depthwise convolution whose multiplier is above 1.
//
//   DEPTHWISE_CONV_2D(x[1,8,8,4], multiplier 2)  =>  DEPTHWISE_CONV_2D(each channel twice,
//   multiplier 1)

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate RepeatChannels(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const int64_t channels = node.output().dim(3);
  if (x.dim(3) <= 0 || channels <= x.dim(3)) return Decline("its multiplier is 1");
  const Value column = b.Reshape(x, {x.dim(0), ir::Times(x.dim(1), x.dim(2)), x.dim(3), 1});
  return b.Rebuild(node,
                   node.inputs_with(0, b.Reshape(b.Tile(column, {1, 1, 1, channels / x.dim(3)}),
                                                 {x.dim(0), x.dim(1), x.dim(2), channels})),
                   node.attributes().With(opt::kDepthMultiplier(1)));
}

}  // namespace

extern const Rewrite kRepeatChannels = {
    {"repeat-channels",
     "Repeats the input channels of DEPTHWISE_CONV_2D, in place of its multiplier.",
     Fidelity::kRounding},
    AnyOf<kDepthwiseConv2D>,
    RepeatChannels,
    Repairs<rules::kDepthwiseMultiplier, rules::kRuntimeWeights>(IsGeneral)};

}  // namespace litefit::rewrites
