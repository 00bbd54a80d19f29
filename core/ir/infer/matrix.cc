// Matrix products, and the recurrent ops and transforms that are made of them.

#include "core/ir/infer/rules.h"

namespace litefit::ir::infer {
namespace {

// A quantised product may come out wider than it went in.
Type ProductType(const Inputs& in) {
  return IsFloat(in.type(0)) ? in.type(0) : in.OutputType(in.type(0));
}

Outputs FullyConnected(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 2));
  if (in.option("weights_format") != 0) return in.Undecided("the weights are shuffled");
  const int64_t units = in.shape(1)[0];
  const int64_t width = in.shape(1)[1];
  if (in.has(2) && !MayEqual(ElementCount(in.shape(2)), units)) return in.RejectShapes(1, 2);
  Dims shape = in.shape(0);
  if (in.option("keep_num_dims") != 0) {
    if (shape.empty() || !MayEqual(shape.back(), width)) return in.RejectShapes(0, 1);
    shape.back() = units;
    return One(ProductType(in), std::move(shape));
  }
  const int64_t count = ElementCount(shape);
  if (width == 0 || (count >= 0 && width > 0 && count % width != 0)) return in.RejectShapes(0, 1);
  return One(ProductType(in), {count < 0 || width < 0 ? kUnknown : count / width, units});
}

Outputs BatchMatmul(const Inputs& in) {
  if (in.rank(0) < 2 || in.rank(1) < 2) return in.RejectShapes(0, 1);
  const DimSpan left = in.shape(0);
  const DimSpan right = in.shape(1);
  const int adjoint_left = in.option("adj_x") != 0 ? 1 : 0;
  const int adjoint_right = in.option("adj_y") != 0 ? 1 : 0;
  const std::optional<Dims> batch =
      Broadcast(left.first(left.size() - 2), right.first(right.size() - 2));
  if (!batch || !MayEqual(left.last(2)[1 - adjoint_left], right.last(2)[adjoint_right])) {
    return in.RejectShapes(0, 1);
  }
  return One(ProductType(in),
             Concat({*batch, {left.last(2)[adjoint_left], right.last(2)[1 - adjoint_right]}}));
}

Outputs MatrixDiag(const Inputs& in) {
  if (in.rank(0) == 0) return in.Reject("a scalar is no diagonal");
  return One(in.type(0), Concat({in.shape(0), {in.shape(0).back()}}));
}

Outputs Rfft2d(const Inputs& in) {
  ASSIGN_OR_RETURN(const Dims lengths, in.SizeList(1));
  if (in.rank(0) < 2 || lengths.size() != 2) return in.RejectShapes(0, 1);
  const int64_t bins = lengths[1] < 0 ? kUnknown : lengths[1] / 2 + 1;
  return One(Type::kComplex64,
             Concat({DimSpan(in.shape(0)).first(in.rank(0) - 2), {lengths[0], bins}}));
}

// The input's shape with another number of features.
Outputs WithFeatures(const Inputs& in, int64_t features) {
  if (in.rank(0) < 2) return in.Reject("the input must have a batch and features");
  Dims shape = in.shape(0);
  shape.back() = features;
  return One(in.type(0), std::move(shape));
}

absl::StatusOr<int64_t> MatrixSide(const Inputs& in, int slot, int axis) {
  if (!in.has(slot)) return in.Reject("input ", slot, " is missing");
  RETURN_IF_ERROR(in.ExpectRank(slot, 2));
  return in.shape(slot)[axis];
}

Outputs Svdf(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t filters, MatrixSide(in, 1, 0));
  const int64_t rank = in.option("rank");
  if (rank < 1 || filters % rank != 0) return in.Reject("the rank does not divide the filters");
  return WithFeatures(in, filters / rank);
}

Outputs Rnn(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t units, MatrixSide(in, 1, 0));
  return WithFeatures(in, units);
}

// The weights from the last output to the output gate are as wide as the output.
constexpr int kRecurrentToOutput = 8;
constexpr int kBackwardRecurrentToOutput = 25;

Outputs Lstm(const Inputs& in) {
  if (in.option("kernel_type") != 0) return in.Undecided("there is no rule for the basic kernel");
  ASSIGN_OR_RETURN(const int64_t units, MatrixSide(in, kRecurrentToOutput, 1));
  return WithFeatures(in, units);
}

Outputs BothWays(const Inputs& in, int64_t forward, int64_t backward) {
  if (in.option("merge_outputs") != 0) return WithFeatures(in, Plus(forward, backward));
  ASSIGN_OR_RETURN(InferredOutputs outputs, WithFeatures(in, forward));
  outputs.push_back(Inferred(outputs[0]));
  outputs[1].shape.back() = backward;
  return outputs;
}

Outputs BidirectionalRnn(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t forward, MatrixSide(in, 1, 0));
  ASSIGN_OR_RETURN(const int64_t backward, MatrixSide(in, 5, 0));
  return BothWays(in, forward, backward);
}

Outputs BidirectionalLstm(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t forward, MatrixSide(in, kRecurrentToOutput, 1));
  ASSIGN_OR_RETURN(const int64_t backward, MatrixSide(in, kBackwardRecurrentToOutput, 1));
  return BothWays(in, forward, backward);
}

}  // namespace

Rule MatrixRule(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kFullyConnected:
      return {FullyConnected, 2};
    case kBatchMatmul:
      return {BatchMatmul, 2};
    case kMatrixDiag:
      return {MatrixDiag, 1};
    case kMatrixSetDiag:
      return {LikeFirstInput, 2};
    case kRfft2d:
      return {Rfft2d, 2};
    case kSvdf:
      return {Svdf, 3};
    case kRnn:
    case kUnidirectionalSequenceRnn:
      return {Rnn, 2};
    case kLstm:
    case kUnidirectionalSequenceLstm:
      return {Lstm, 1};
    case kBidirectionalSequenceRnn:
      return {BidirectionalRnn, 6};
    case kBidirectionalSequenceLstm:
      return {BidirectionalLstm, 1};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
