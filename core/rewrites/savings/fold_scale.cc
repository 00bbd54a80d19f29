// A factor or an offset for each channel goes into the layer next to it.
//
//   MUL(FULLY_CONNECTED(x, w, bias), c)  =>  FULLY_CONNECTED(x, w * c, bias * c)
//   ADD(FULLY_CONNECTED(x, w, bias), c)  =>  FULLY_CONNECTED(x, w, bias + c)
//   FULLY_CONNECTED(MUL(x, c), w, bias)  =>  FULLY_CONNECTED(x, w * c, bias)
//   FULLY_CONNECTED(ADD(x, c), w, bias)  =>  FULLY_CONNECTED(x, w, bias + w c)
//
// Where the scaled tensor is needed anyway, as by a residual, it goes the other way. The product
// then joins the kernel that makes x.
//
//   FULLY_CONNECTED(x, w), y = MUL(x, c)  =>  FULLY_CONNECTED(y, w / c)

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis/norms.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

// Of a channel's weights, by magnitude: what may sink below that. It is one rounding's worth.
constexpr double kMostLostShare = 0x1p-11;
// A larger one may be there to keep the layer's sums within fp16.
constexpr double kLargestFactor = 16;
constexpr size_t kMaxLayers = 8;

bool IsFloatConstant(Value value) {
  return value.type() == Type::kF32 && HasPlainData(value.tensor());
}

bool IsFloatLayer(const Node& node) {
  return node.Is(kFullyConnected, kConv2D, kDepthwiseConv2D) && ops::IsUnderstood(node) &&
         node.input(0).type() == Type::kF32 && IsFloatConstant(node.input(1)) &&
         (!node.input(2) || IsFloatConstant(node.input(2)));
}

// A binary op with a constant along the last axis of its other operand.
struct ByChannel {
  Value x;
  std::vector<double> numbers;
};

std::optional<ByChannel> ReadByChannel(const Node& node) {
  const int slot = IsFloatConstant(node.input(1)) ? 1 : 0;
  const Value constant = node.input(slot);
  const Value x = node.input(1 - slot);
  const int64_t channels = x.dim(-1);
  if (!IsFloatConstant(constant) || channels < 1 || channels > INT16_MAX ||
      x.shape() != node.output().shape() ||
      (constant.element_count() != 1 && constant.element_count() != constant.dim(-1)))
    return std::nullopt;
  std::vector<double> numbers = ReadNumbers(constant.tensor()).value_or(std::vector<double>());
  if (numbers.empty() || !std::ranges::all_of(numbers, [](double n) { return std::isfinite(n); }))
    return std::nullopt;
  numbers.resize(channels, numbers.front());
  return ByChannel{x, std::move(numbers)};
}

// `factors` run along the first or the last axis. If the layer's inputs are `of_a_size`, a channel
// with a tiny factor counts for as little.
Value Scaled(Builder& b, Value weights, const std::vector<double>& factors, bool along_first,
             bool of_a_size = false) {
  if (std::ranges::any_of(factors, [](double one) { return std::abs(one) > kLargestFactor; }))
    return b.Fail(Decline("the factor is large"));
  const int64_t count = weights.element_count();
  if (!b.Reserve(StoredBytes(weights.tensor())).ok()) return {};
  const int64_t run = along_first ? count / std::ssize(factors) : 1;
  const char* const data = weights.tensor().data.data();
  std::string bytes(count * sizeof(float), '\0');
  std::vector<double> margins(of_a_size ? count / factors.size() : factors.size());
  for (int64_t index = 0; index < count; ++index) {
    const size_t channel = index / run % factors.size();
    const double weight = ir::LoadNumber(Type::kF32, data, index);
    const double size = std::abs(weight * factors[channel]);
    const bool sinks = size < kSmallestNormalHalf && std::abs(weight) >= kSmallestNormalHalf;
    margins[of_a_size ? index / factors.size() : channel] += size * (kMostLostShare - sinks);
    ir::StoreNumber(Type::kF32, weight * factors[channel], bytes.data(), index);
  }
  if (!std::ranges::all_of(margins, [](double margin) { return margin >= 0; }))
    return b.Fail(Decline("fp16 would lose small weights"));
  return b.Constant(MakeConstant(Type::kF32, weights.shape(), Buffer::Own(std::move(bytes))));
}

// The layer's bias, with what it makes of `offsets`.
Value BiasAfter(Builder& b, const Node& layer, const std::vector<double>& offsets) {
  if (std::ranges::any_of(offsets, [](double one) { return std::abs(one) > kLargestFactor; }))
    return b.Fail(Decline("the offset is large"));
  std::vector<double> bias = ReadNumbers(layer.input(2).tensor()).value_or(std::vector<double>());
  bias.resize(layer.input(1).dim(0));
  const char* const weights = layer.input(1).tensor().data.data();
  for (int64_t index = 0; double& number : bias) {
    for (const double offset : offsets)
      number += offset * ir::LoadNumber(Type::kF32, weights, index++);
  }
  return b.Floats({std::ssize(bias)}, bias);
}

Candidate IntoEarlierLayer(const Node& node, const ByChannel& by, Builder& b) {
  const Node layer = by.x.producer();
  Values inputs = layer.inputs();
  inputs.resize(3);
  std::vector<double> bias = ReadNumbers(inputs[2].tensor()).value_or(std::vector<double>());
  bias.resize(by.numbers.size());
  for (size_t channel = 0; double& number : bias) {
    const double other = by.numbers[channel++];
    number = node.code() == kMul ? number * other : number + other;
  }
  if (node.code() == kMul)
    inputs[1] = Scaled(b, inputs[1], by.numbers, layer.code() != kDepthwiseConv2D);
  if (inputs[2] || node.code() == kAdd) {
    RETURN_IF_ERROR(b.Reserve(std::ssize(bias) * ByteWidth(Type::kF32)));
    inputs[2] = b.Floats({std::ssize(bias)}, bias);
  }
  return b.Rebuild(layer, inputs, layer.attributes().With(opt::kActivation(node.activation())));
}

Candidate IntoLaterLayers(const Node& node, const ByChannel& by, Builder& b) {
  const Value scaled = node.output();
  const auto takes_it = [&](const Node& layer) {
    // An offset would not reach the zeros that a convolution pads with.
    return IsFloatLayer(layer) && layer.input(1).dim(-1) == scaled.dim(-1) &&
           (node.Is(kMul) || layer.Is(kFullyConnected));
  };
  if (!analysis::IsPlain(node, node.code()) || scaled.is_graph_output() ||
      node.graph().consumers(scaled.id()).size() > kMaxLayers ||
      !std::ranges::all_of(scaled.users(), takes_it))
    return Decline("no float layers lie next to it");
  for (const Node& layer : scaled.users()) {
    Values inputs = layer.inputs_with(0, by.x);
    if (node.Is(kMul)) {
      inputs[1] = Scaled(b, inputs[1], by.numbers, /*along_first=*/false,
                         layer.Is(kFullyConnected) && analysis::NormalizedLimit(by.x.producer()));
    } else {
      inputs.resize(3);
      inputs[2] = BiasAfter(b, layer, by.numbers);
    }
    b.Replace(layer.output(), b.Rebuild(layer, inputs));
  }
  return NewOutputs();
}

Candidate FoldScale(const Node& node, Builder& b, const Request& /*request*/) {
  const std::optional<ByChannel> by = ReadByChannel(node);
  if (!by) return Decline("it has no constant along the channels");
  const Node maker = by->x.producer();
  const bool follows_layer = IsFloatLayer(maker) && analysis::IsPlain(maker, maker.code()) &&
                             analysis::SoleReader(by->x) == node;
  return follows_layer ? IntoEarlierLayer(node, *by, b) : IntoLaterLayers(node, *by, b);
}

Candidate ShareScale(const Node& layer, Builder& b, const Request& /*request*/) {
  const Value x = layer.input(0);
  if (!IsFloatLayer(layer) || layer.graph().consumers(x.id()).size() != 2)
    return Decline("it is no float layer with one op beside it");
  const Node product = x.users()[x.users().front() == layer];
  std::optional<ByChannel> factors =
      analysis::IsPlain(product, kMul) ? ReadByChannel(product) : std::nullopt;
  if (!factors || factors->x != x || layer.input(1).dim(-1) != x.dim(-1))
    return Decline("no factor for each channel lies beside it");
  for (double& number : factors->numbers) number = 1 / number;
  Values inputs = layer.inputs_with(0, product.output());
  inputs[1] = Scaled(b, inputs[1], factors->numbers, /*along_first=*/false);
  const Node sum = product.output().sole_user();
  if (std::optional<ByChannel> offsets =
          analysis::IsPlain(sum, kAdd) ? ReadByChannel(sum) : std::nullopt) {
    for (size_t channel = 0; double& number : offsets->numbers)
      number *= -factors->numbers[channel++];
    inputs.resize(3);
    inputs[0] = sum.output();
    inputs[2] = BiasAfter(b, layer, offsets->numbers);
  }
  return b.Rebuild(layer, inputs);
}

}  // namespace

extern const Rewrite kShareScale = {
    {"share-scale", "Has a layer read the scaled tensor that is needed beside it anyway.",
     Fidelity::kRounding},
    AnyOf<kFullyConnected>,
    ShareScale,
    kCleansUp};

extern const Rewrite kFoldScale = {
    {"fold-scale", "Puts a factor or an offset into the weights of the layer next to it.",
     Fidelity::kRounding},
    AnyOf<kMul, kAdd>,
    FoldScale,
    kCleansUp};

}  // namespace litefit::rewrites
