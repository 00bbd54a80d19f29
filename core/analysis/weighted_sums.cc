#include "core/analysis/weighted_sums.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/analysis/bounds.h"
#include "core/ir/names.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"

namespace litefit::analysis {
namespace {

constexpr double kNegligibleBias = 0x1p-6;

// The sums of one output channel's weights.
struct Channel {
  double positive = 0;
  double negative = 0;
  double squares = 0;
};

// Element i of the weights belongs to channel i / stride % count.
struct Layout {
  int64_t count = 1;
  int64_t stride = 1;
};

Layout LayoutOf(const Node& node, const Dims& shape) {
  const int64_t total = ElementCount(shape);
  if (node.code() == kBatchMatmul && node.option(opt::kAdjY))
    return {shape[shape.size() - 2], shape.back()};
  if (node.Is(kBatchMatmul, kDepthwiseConv2D)) return {shape.back(), 1};
  return {shape.front(), total / shape.front()};
}

std::vector<Channel> ReadChannels(const Tensor& weights, Layout layout) {
  constexpr int64_t kStep = 1024;
  std::vector<Channel> channels(layout.count);
  std::array<double, kStep> numbers{};
  const int64_t total = ElementCount(weights.shape);
  int64_t channel = 0;
  int64_t within = 0;
  for (int64_t first = 0; first < total; first += kStep) {
    const absl::Span<double> run(numbers.data(), std::min(kStep, total - first));
    ir::LoadNumbers(weights.type, weights.data.data(), first, run);
    for (const double weight : run) {
      Channel& sums = channels[channel];
      sums.positive += std::max(weight, 0.0);
      sums.negative += std::min(weight, 0.0);
      sums.squares += weight * weight;
      if (++within < layout.stride) continue;
      within = 0;
      channel = channel + 1 == layout.count ? 0 : channel + 1;
    }
  }
  return channels;
}

double RealNumber(const ir::Quantization* quantization, size_t channel, double stored) {
  if (quantization == nullptr) return stored;
  const auto of_channel = [&](const auto& list) {
    return list.empty() ? 0 : static_cast<double>(list[channel % list.size()]);
  };
  return of_channel(quantization->scales) * (stored - of_channel(quantization->zero_points));
}

// Any term may be missing, as at a padded edge or from a partial sum.
WeightedSum OfChannels(const std::vector<Channel>& channels, const ir::Bounds& x) {
  const Interval term = Hull(x, {});
  WeightedSum sum;
  double typical = 0;
  for (const Channel& channel : channels) {
    sum.range = Hull(sum.range,
                     term * Interval::Of(channel.positive) + term * Interval::Of(channel.negative));
    typical = std::max(typical, std::sqrt(channel.squares) * x.fill * term.magnitude());
  }
  const double fill = typical / sum.range.magnitude();
  sum.fill = std::isfinite(fill) ? static_cast<float>(std::min(fill, 1.0)) : 1;
  return sum;
}

}  // namespace

std::optional<ProductSlots> SlotsOfProduct(OpCode code) {
  if (code == kTransposeConv) return ProductSlots{.data = 2, .bias = 3};
  if (AnyOf<kBatchMatmul, kConv2D, kDepthwiseConv2D, kFullyConnected>(code)) return ProductSlots{};
  return std::nullopt;
}

std::optional<WeightedSum> BoundWeightedSum(const Node& node,
                                            absl::FunctionRef<ir::Bounds(Value)> of_operand) {
  const std::optional<ProductSlots> slots = SlotsOfProduct(node.code());
  const Value weights = slots ? node.input(slots->weights) : Value();
  if (!slots || !ops::IsUnderstood(node) || weights.rank() < 2) return std::nullopt;
  const Dims& shape = weights.sizes();
  if (ElementCount(shape) <= 0) return std::nullopt;
  const ir::Bounds x = of_operand(node.input(slots->data));
  const Tensor& stored = StoredConstant(weights).tensor();
  const Layout layout = LayoutOf(node, shape);

  WeightedSum sum;
  if (HasPlainData(stored) && IsFloat(stored.type) && ir::IsNumeric(stored.type) &&
      stored.shape == shape) {
    sum = OfChannels(ReadChannels(stored, layout), x);
    sum.reached =
        x.free && x.Has(0) && node.Is(kFullyConnected, kBatchMatmul) && weights.rank() == 2;
  } else {
    const ir::Bounds w = of_operand(weights);
    const bool batched = node.code() == kBatchMatmul;
    const int inner = batched && node.option(opt::kAdjY) ? -1 : -2;
    const int64_t count =
        batched ? weights.dim(inner)
                : ir::Times(ElementCount(shape) / layout.count, weights.is_static() ? 1 : kUnknown);
    const double terms = count < 0 ? kInfinity : static_cast<double>(count);
    sum.range = x * w * Interval{0, terms};
    sum.fill = x.fill * w.fill / static_cast<float>(std::sqrt(terms));
  }
  sum.peak = sum.range.magnitude();
  if (const Value bias = node.input(slots->bias)) {
    const Interval offset = of_operand(bias);
    // The channel with the largest sum need not have the largest bias.
    sum.reached &= offset.magnitude() < kNegligibleBias * sum.peak;
    sum.range = sum.range + offset;
  }
  return sum;
}

std::vector<double> FirstChannelSums(const Node& node, int64_t count) {
  const Value weights = node.input(ProductSlots().weights);
  const Tensor& stored = StoredConstant(weights).tensor();
  const ir::Quantization* scales = stored.quantization.get();
  if (!HasPlainData(stored) || !ir::IsNumeric(stored.type) || stored.shape != weights.sizes() ||
      stored.rank() < 2 || ElementCount(stored.shape) == 0 || (scales && scales->opaque))
    return {};
  const Layout layout = LayoutOf(node, stored.shape);
  const int64_t width = ir::BitWidth(stored.type) / 8;
  std::vector<double> sums(std::min(count, layout.count));
  std::vector<double> run(sums.size() * layout.stride);
  // Only where the channels interleave is there more than one run.
  const bool is_one_run = layout.count * layout.stride == ElementCount(stored.shape);
  const Buffer data = is_one_run ? stored.data.Slice(0, run.size() * width) : stored.data;
  for (int64_t first = 0; first < ElementCount(stored.shape);
       first += layout.count * layout.stride) {
    ir::LoadNumbers(stored.type, data.data(), first, absl::MakeSpan(run));
    for (size_t at = 0; at < run.size(); ++at) {
      const size_t channel = at / layout.stride;
      sums[channel] += RealNumber(scales, channel, run[at]);
    }
  }
  return sums;
}

}  // namespace litefit::analysis
