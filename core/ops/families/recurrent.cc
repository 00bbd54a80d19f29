// Fused recurrent layers.

#include <utility>

#include "core/ops/family.h"
#include "core/ops/weights.h"

namespace litefit::ops {
namespace {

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

Outputs SvdfShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t filters, MatrixSide(in, 1, 0));
  const int64_t rank = in.option(opt::kRank);
  if (rank < 1 || filters % rank != 0) return in.Reject("the rank does not divide the filters");
  return WithFeatures(in, filters / rank);
}

Outputs RnnShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t units, MatrixSide(in, 1, 0));
  return WithFeatures(in, units);
}

// The weights from the last output to the output gate are as wide as the output.
constexpr int kRecurrentToOutput = 8;
constexpr int kBackwardRecurrentToOutput = 25;

Outputs LstmShape(const Inputs& in) {
  if (in.option(opt::kKernelType) != 0)
    return in.Undecided("there is no rule for the basic kernel");
  ASSIGN_OR_RETURN(const int64_t units, MatrixSide(in, kRecurrentToOutput, 1));
  return WithFeatures(in, units);
}

Outputs BothWays(const Inputs& in, int64_t forward, int64_t backward) {
  if (in.option(opt::kMergeOutputs)) return WithFeatures(in, Plus(forward, backward));
  ASSIGN_OR_RETURN(InferredOutputs outputs, WithFeatures(in, forward));
  outputs.push_back(Inferred(outputs[0]));
  outputs[1].shape.back() = backward;
  return outputs;
}

Outputs BidirectionalRnnShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t forward, MatrixSide(in, 1, 0));
  ASSIGN_OR_RETURN(const int64_t backward, MatrixSide(in, 5, 0));
  return BothWays(in, forward, backward);
}

Outputs BidirectionalLstmShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t forward, MatrixSide(in, kRecurrentToOutput, 1));
  ASSIGN_OR_RETURN(const int64_t backward, MatrixSide(in, kBackwardRecurrentToOutput, 1));
  return BothWays(in, forward, backward);
}

// Each step of each sequence meets every matrix once.
int64_t Products(const Node& node) {
  int64_t weights = 0;
  for (const Value& operand : node.inputs()) {
    if (operand.rank() == 2 && StoredConstant(operand))
      weights = Plus(weights, ElementCount(operand.sizes()));
  }
  return Times(ElementCount(node.input(0).sizes()) / SizeAlong(node.input(0), -1), weights);
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBidirectionalSequenceLstm, .shape = BidirectionalLstmShape, .multiply_adds = Products},
    {.code = kBidirectionalSequenceRnn, .operands = 6, .shape = BidirectionalRnnShape,
     .multiply_adds = Products},
    {.code = kLstm, .shape = LstmShape, .multiply_adds = Products},
    {.code = kRnn, .operands = 2, .shape = RnnShape, .multiply_adds = Products},
    {.code = kSvdf, .operands = 3, .shape = SvdfShape, .multiply_adds = Products},
    {.code = kUnidirectionalSequenceLstm, .shape = LstmShape, .multiply_adds = Products},
    {.code = kUnidirectionalSequenceRnn, .operands = 2, .shape = RnnShape, .multiply_adds = Products},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> RecurrentOps() { return kDefs; }

}  // namespace litefit::ops
