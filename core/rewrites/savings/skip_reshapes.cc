// Converters reshape for ops that need no reshape.
//
//   BATCH_MATMUL(RESHAPE(q[1,H,T,D], [H,T,D]), k)  =>  RESHAPE(BATCH_MATMUL(q, RESHAPE(k)))
//   ADD(RESHAPE(x[T,D], [1,T,D]), y[1,T,D])        =>  ADD(x, y)
//   RESHAPE(FULLY_CONNECTED(x[1,T,D]), [1,T,N])    =>  FULLY_CONNECTED(x), with keep_num_dims

#include <algorithm>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

// What a static value is a reshape of, or else the value itself.
Value Unreshaped(Value value) {
  const Node maker = value.producer();
  const bool skips = ops::IsReshape(maker.code()) && maker.input(0).is_static() &&
                     SameQuantization(maker.input(0), value);
  return skips ? maker.input(0) : value;
}

DimSpan Batch(Value matrices) { return DimSpan(matrices.shape()).first(matrices.rank() - 2); }
DimSpan Matrix(Value matrices) { return DimSpan(matrices.shape()).last(2); }

Candidate KeepMatmulBatch(const Node& node, Builder& b, const Request& /*request*/) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  if (!left.is_static() || !right.is_static() || Batch(left) != Batch(right) ||
      StoredConstant(right))
    return Decline("its operands are not equal batches of matrices");
  Dims batch = WithRank(Batch(left), kGpuRank - 2);
  for (const Value& operand : {right, left}) {
    const Value source = Unreshaped(operand);
    if (source != operand && source.rank() == kGpuRank && Matrix(source) == Matrix(operand))
      batch.assign(Batch(source).begin(), Batch(source).end());
  }
  if (DimSpan(batch) == Batch(left)) return Decline("no reshape has merged its batch");
  const auto in_batch = [&](Value x) { return b.Reshape(x, ir::Concat({batch, Matrix(x)})); };
  return b.Reshape(b.Rebuild(node, {in_batch(left), in_batch(right)}), node.output().shape());
}

Candidate BroadcastInstead(const Node& node, Builder& b, const Request& /*request*/) {
  const Value result = node.output();
  for (const int slot : {0, 1}) {
    Values operands = node.inputs();
    const Value reshaped = operands[slot];
    operands[slot] = Unreshaped(reshaped);
    const int rank = std::max(reshaped.rank(), operands[slot].rank());
    if (operands[slot] != reshaped && result.is_static() &&
        WithRank(operands[slot].shape(), rank) == WithRank(reshaped.shape(), rank) &&
        ir::Broadcast(operands[0].shape(), operands[1].shape()) == result.shape())
      return b.Rebuild(node, operands);
  }
  return Decline("no operand has only gained leading axes");
}

Candidate KeepLayerAxes(const Node& reshape, Builder& b, const Request& /*request*/) {
  const Node layer = reshape.input(0).producer();
  const Value result = reshape.output();
  if (!ops::IsA(layer, kFullyConnected) || !result.is_static() || !layer.input(0).is_static() ||
      result.dim(-1) != layer.output().dim(-1) || !SameQuantization(result, layer.output()))
    return Decline("it does not only regroup the rows of a layer");
  Dims shape = result.shape();
  shape.back() = layer.input(1).dim(-1);
  return b.Rebuild(layer, layer.inputs_with(0, b.Reshape(layer.input(0), shape)),
                   layer.attributes().With(opt::kKeepNumDims(result.rank() != 2)));
}

}  // namespace

extern const Rewrite kKeepMatmulBatch = {
    {"keep-matmul-batch", "Multiplies matrices in the batch shape that they come in."},
    AnyOf<kBatchMatmul>,
    KeepMatmulBatch,
    kCleansUp};

extern const Rewrite kBroadcastInstead = {
    {"broadcast-instead", "Drops a reshape that only adds the axes which a broadcast adds."},
    ops::IsBinaryElementwise,
    BroadcastInstead,
    kCleansUp};

extern const Rewrite kKeepLayerAxes = {
    {"keep-layer-axes", "Has FULLY_CONNECTED give the shape that is wanted of it."},
    ops::IsReshape,
    KeepLayerAxes,
    kCleansUp};

}  // namespace litefit::rewrites
