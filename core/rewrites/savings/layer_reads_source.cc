// A layer can read its input as it was before a reshape, and attention's heads as they lie.
//
//   FULLY_CONNECTED(RESHAPE(x[4,T,D], [1,4*T,D]), w)     =>  RESHAPE(FULLY_CONNECTED(x, w))
//   FULLY_CONNECTED(TRANSPOSE(x[1,H,T,D]) as [T,H*D], w)  =>  CONV_2D(x, w as [N,H,1,D])

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// What the layer's input is a reshape of, if nothing else reads that.
Value SourceOf(const Node& layer) {
  const Value x = layer.input(0);
  const bool is_reshaped = ops::IsReshape(x.producer().code()) && x.sole_user() &&
                           x.type() == Type::kF32 && layer.output().is_static();
  return is_reshaped && x.producer().input(0).is_static() ? x.producer().input(0) : Value();
}

Candidate ReadUnreshaped(const Node& layer, Builder& b, const Request& /*request*/) {
  const Value x = SourceOf(layer);
  if (!x || x.rank() < 2 || x.dim(-1) != layer.input(1).dim(-1))
    return Decline("no reshape only regroups its rows");
  const Value result = b.Rebuild(layer, layer.inputs_with(0, x),
                                 layer.attributes().With(opt::kKeepNumDims(x.rank() != 2)));
  return b.Reshape(result, layer.output().shape());
}

// With quantised weights, the CPU would round all rows by one scale.
Candidate ProjectHeads(const Node& layer, Builder& b, const Request& /*request*/) {
  const Value joined = SourceOf(layer);
  const Node transpose = joined.producer();
  const Value weights = layer.input(1);
  const Value bias = layer.input(2);
  if (!ops::IsA(transpose, kTranspose) || !StoredConstant(weights) ||
      StoredConstant(weights).is_quantized() || (bias && !StoredConstant(bias)))
    return Decline("no transpose leads to a layer of float weights");
  ASSIGN_OR_RETURN(const Dims permutation, ops::ReadPermutation(transpose));
  if (permutation != Dims{0, 2, 1, 3} || joined.dim(2) * joined.dim(3) != weights.dim(1))
    return Decline("it does not read the heads of each token");
  const Value result = b.Emit(
      kConv2D,
      {transpose.input(0), b.Reshape(weights, {weights.dim(0), joined.dim(2), 1, joined.dim(3)}),
       bias ? bias : b.Filled({weights.dim(0)}, 0)},
      {opt::kPadding(opt::Padding::kValid), opt::kStrideH(1), opt::kStrideW(1),
       opt::kActivation(layer.activation())});
  return b.Reshape(result, layer.output().shape());
}

}  // namespace

extern const Rewrite kReadUnreshaped = {
    {"read-unreshaped", "Has FULLY_CONNECTED read its rows as they were before a reshape."},
    AnyOf<kFullyConnected>,
    ReadUnreshaped,
    kCleansUp};

extern const Rewrite kProjectHeads = {
    {"project-heads", "Projects attention's heads with a convolution, where they lie.",
     Fidelity::kRounding},
    AnyOf<kFullyConnected>,
    ProjectHeads,
    kCleansUp};

}  // namespace litefit::rewrites
