// GPU runtimes work out the SAME padding of TRANSPOSE_CONV from the wrong size, which shifts the
// result of an odd input. VALID padding gives the uncropped result, and leaves the crop to us.
//
//   TRANSPOSE_CONV(x[1,7,7,8], 3x3, stride 2, SAME)  =>  SLICE(TRANSPOSE_CONV(x, VALID)[1,15,15,C])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ValidTransposeConv(const Node& node, Builder& b, const Request& /*request*/) {
  const Value weights = node.input(1);
  const Value x = node.input(2);
  const Dims& shape = node.output().shape();
  if (node.option(opt::kPadding) == opt::Padding::kValid)
    return Decline("its padding is VALID already");
  if (!x.is_static() || !weights.is_static() || !IsStatic(shape)) {
    return Decline("its sizes are known only at run time");
  }
  Dims uncropped = shape;
  Dims begin(shape.size(), 0);
  for (const int axis : {1, 2}) {
    const int64_t stride = node.option(axis == 1 ? opt::kStrideH : opt::kStrideW);
    if (stride <= 0 || (shape[axis] + stride - 1) / stride != x.dim(axis)) {
      return Decline("its result's size does not follow from its input's");
    }
    uncropped[axis] = (x.dim(axis) - 1) * stride + weights.dim(axis);
    if (uncropped[axis] < shape[axis]) return Decline("its kernel is smaller than its stride");
    begin[axis] = (uncropped[axis] - shape[axis]) / 2;
  }
  Values inputs = node.inputs();
  inputs[0] = b.Ints(uncropped);
  return b.Slice(
      b.Rebuild(node, inputs, node.attributes().With(opt::kPadding(opt::Padding::kValid))), begin,
      shape);
}

}  // namespace

extern const Rewrite kValidTransposeConv = {
    {"valid-transpose-conv", "Computes TRANSPOSE_CONV with VALID padding, and crops the result.",
     Fidelity::kRounding},
    AnyOf<kTransposeConv>,
    ValidTransposeConv,
    Repairs<rules::kTransposeConvPadding>(IsGeneral)};

}  // namespace litefit::rewrites
