// GPU runtimes lay a dequantised constant out rightly only at rank 4. The weights stay as they are
// stored, and the CPU still multiplies in float.
//
//   FULLY_CONNECTED(x[N,I], DEQUANTIZE(w[O,I]))  =>  CONV_2D(x[1,1,N,I], DEQUANTIZE(w[O,1,1,I]))
//   BATCH_MATMUL(x[N,I], DEQUANTIZE(w[I,O]))     =>  BATCH_MATMUL(x[1,1,N,I],
//   DEQUANTIZE(w[1,1,I,O])) DEQUANTIZE(c[A,B])                           =>
//   RESHAPE(DEQUANTIZE(c[A,1,1,B]))

#include <algorithm>
#include <vector>

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

absl::Status CheckWeights(const Node& dequantize) {
  const Value stored = dequantize.input(0);
  if (!stored.is_constant() || !stored.is_quantized() || stored.rank() >= kGpuRank)
    return Decline("it is no quantised constant of a low rank");
  return absl::OkStatus();
}

Value AsRows(Value x, int64_t width, Builder& b) {
  const int64_t count = x.element_count();
  return b.Reshape(x, {1, 1, count == kUnknown ? count : count / width, width});
}

Value Convolve(const Node& layer, Value weights, Builder& b) {
  const int64_t outputs = weights.dim(0);
  // The CPU's convolutions insist on one.
  const Value bias = layer.input(2) ? layer.input(2) : b.Filled({outputs}, 0);
  return b.Emit(
      kConv2D,
      {AsRows(layer.input(0), weights.dim(1), b),
       b.Reshape(weights, {outputs, 1, 1, weights.dim(1)}), b.Flatten(bias)},
      {opt::kPadding(opt::Padding::kValid), opt::kStrideH(1), opt::kStrideW(1),
       opt::kDilationHFactor(1), opt::kDilationWFactor(1), opt::kActivation(layer.activation())});
}

bool IsProductBy(const Node& user, Value weights) {
  return user.Is(kFullyConnected, kBatchMatmul) && user.input(1) == weights &&
         user.input(0) != weights && user.input(0).type() == Type::kF32 && weights.rank() == 2 &&
         weights.element_count() > 0 && !user.option(opt::kAdjX) && ops::IsUnderstood(user);
}

Candidate LiftWeights(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(CheckWeights(node));
  const Value weights = node.output();
  const std::vector<Node> users = weights.users();
  const auto products =
      std::ranges::count_if(users, [&](const Node& user) { return IsProductBy(user, weights); });
  if (products == 0 || users.size() > ir::kMaxFanOut)
    return Decline("it is not the weights of a few products");
  for (const Node& user : users) {
    if (!IsProductBy(user, weights)) continue;
    const Value product = user.code() == kFullyConnected
                              ? Convolve(user, weights, b)
                              : b.Rebuild(user, {AsRows(user.input(0), user.input(0).dim(-1), b),
                                                 b.Lift(weights, kGpuRank)});
    b.Replace(user.output(), b.Reshape(product, user.output().shape()));
  }
  // Made anew, so that it is repaired in turn for its other readers.
  if (products < std::ssize(users)) b.Replace(weights, b.Rebuild(node, node.inputs()));
  return NewOutputs();
}

// With its first axis in the batch, the reshape moves nothing on the GPU.
Candidate LiftConstant(const Node& node, Builder& b, const Request& /*request*/) {
  RETURN_IF_ERROR(CheckWeights(node));
  Dims shape = WithRank(node.output().shape(), 1);
  shape.insert(shape.begin() + 1, kGpuRank - shape.size(), 1);
  return b.Copy(b.Reshape(node.output(), shape), node.output().shape());
}

constexpr absl::string_view kSummary =
    "Dequantises weights at rank 4, which keeps them at their stored size.";

}  // namespace

extern const Rewrite kLiftWeights = {{"lift-weights", kSummary, Fidelity::kRounding},
                                     AnyOf<kDequantize>,
                                     LiftWeights,
                                     Repairs<rules::kConstantRank>(IsGeneral)};
extern const Rewrite kLiftDequantized = {{"lift-dequantized", kSummary},
                                         AnyOf<kDequantize>,
                                         LiftConstant,
                                         Repairs<rules::kConstantRank>(IsGeneral)};

}  // namespace litefit::rewrites
