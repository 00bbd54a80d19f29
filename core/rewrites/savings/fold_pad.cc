// A convolution pads by itself, if the zeros lie where SAME puts them.
//
//   CONV_2D(PAD(x, 1 on each side), w[_,3,3,_], VALID)  =>  CONV_2D(x, w, SAME)

#include "core/rewrites/taps.h"

namespace litefit::rewrites {
namespace {

Candidate FoldPad(const Node& convolution, Builder& b, const Request& /*request*/) {
  const Node pad = convolution.input(0).producer();
  const Value x = pad.input(0);
  Attributes attributes = convolution.attributes();
  if (!ops::IsA(pad, kPad) || !x.is_static() || !SameQuantization(x, pad.output()) ||
      attributes.Get(opt::kPadding) != opt::Padding::kValid)
    return Decline("no PAD of a fixed size does its padding");
  ASSIGN_OR_RETURN(const ops::Padding padding, ops::ReadPadding(pad));
  const auto is_same = [&](int axis, int64_t stride, int64_t dilation) {
    const Taps same = Taps::Of(x.dim(axis), convolution.input(1).dim(axis), stride, dilation,
                               opt::Padding::kSame);
    return same.before == padding.before[axis] && same.count == convolution.output().dim(axis);
  };
  if (x.dim(0) != pad.output().dim(0) || x.dim(3) != pad.output().dim(3) ||
      !is_same(1, attributes.Get(opt::kStrideH), attributes.Get(opt::kDilationHFactor)) ||
      !is_same(2, attributes.Get(opt::kStrideW), attributes.Get(opt::kDilationWFactor)))
    return Decline("SAME pads otherwise");
  attributes.Set(opt::kPadding, opt::Padding::kSame);
  return b.Rebuild(convolution, convolution.inputs_with(0, x), attributes);
}

}  // namespace

extern const Rewrite kFoldPad = {
    {"fold-pad", "Leaves the padding to the convolution that follows it.", Fidelity::kRounding},
    AnyOf<kConv2D, kDepthwiseConv2D>,
    FoldPad,
    kCleansUp};

}  // namespace litefit::rewrites
