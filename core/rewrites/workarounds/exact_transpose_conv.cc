// One kernel of TRANSPOSE_CONV goes through its input, and so never writes the rows and columns
// that no input reaches. Those hold the bias alone.
//
//   TRANSPOSE_CONV(x[1,2,3,4], 2x2, stride 2)[1,5,7,3]  =>  PAD(TRANSPOSE_CONV(x)[1,4,6,3]) + bias

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ExactTransposeConv(const Node& node, Builder& b, const Request& /*request*/) {
  const Value weights = node.input(1);
  const Value x = node.input(2);
  const Dims& shape = node.output().shape();
  if (x.type() != Type::kF32 || !x.is_static() ||
      node.option(opt::kPadding) != opt::Padding::kValid) {
    return Decline("it is no VALID convolution of floats with static sizes");
  }
  Dims exact = shape;
  for (const int axis : {1, 2}) {
    const int64_t stride = node.option(axis == 1 ? opt::kStrideH : opt::kStrideW);
    exact[axis] = std::min(shape[axis], (x.dim(axis) - 1) * stride + weights.dim(axis));
  }
  if (exact == shape) return Decline("its input reaches all of its result");

  const Attributes attributes = node.attributes().Without(opt::kActivation);
  const Value reached = b.Rebuild(node, {b.Ints(exact), weights, x}, attributes);
  const Value margins =
      b.Ints({4, 2}, {0, 0, 0, shape[1] - exact[1], 0, shape[2] - exact[2], 0, 0});
  const Value bias = node.input(3) ? node.input(3) : b.Scalar(Type::kF32, 0);
  return b.Emit(kAdd, {b.Emit(kPad, {reached, margins}), bias},
                {opt::kActivation(node.activation())});
}

}  // namespace

extern const Rewrite kExactTransposeConv = {
    {"exact-transpose-conv",
     "Computes only what the input of TRANSPOSE_CONV reaches, and pads that.", Fidelity::kRounding},
    AnyOf<kTransposeConv>,
    ExactTransposeConv,
    Repairs<rules::kThinTransposeConv>(IsGeneral)};

}  // namespace litefit::rewrites
