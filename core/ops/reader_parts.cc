#include "core/ops/reader_parts.h"

#include <algorithm>
#include <cmath>

#include "core/ir/names.h"

namespace litefit::ops {

Reader Strided(const Reader& source, const Dims& from, Dims begin, Dims step, Dims count) {
  return Remap(
      source, std::move(count),
      [begin = std::move(begin), step = std::move(step), strides = ir::Strides(from)](
          int axis, int64_t at) { return (begin[axis] + at * step[axis]) * strides[axis]; });
}

Reader BroadcastReader(const Reader& source, DimSpan from, DimSpan to) {
  if (ElementCount(from) == ElementCount(to)) {
    return {[&source](int64_t index) { return source.at(index); }, source.work,
            [&source](int64_t first, absl::Span<double> out) { return source.Run(first, out); }};
  }
  const Dims lifted = WithRank(from, ir::Rank(to));
  Dims strides = ir::Strides(lifted);
  for (int axis = 0; axis < ir::Rank(to); ++axis) {
    if (lifted[axis] == 1) strides[axis] = 0;
  }
  const auto place = [strides, shape = Dims(to.begin(), to.end())](int64_t index) {
    return MapIndex(shape, index, [&](int axis, int64_t at) { return at * strides[axis]; });
  };
  const int64_t row = ElementCount(from) == 1 ? ElementCount(to) : to.back();
  const auto run = [&source, place, row, repeats = strides.back() == 0](int64_t first,
                                                                        absl::Span<double> out) {
    while (!out.empty()) {
      const absl::Span<double> part = out.subspan(0, row - first % row);
      if (!source.Run(place(first), repeats ? part.first(1) : part)) return false;
      if (repeats) std::ranges::fill(part, double{part.front()});
      first += std::ssize(part);
      out.remove_prefix(part.size());
    }
    return true;
  };
  return {[&source, place](int64_t index) { return source.at(place(index)); }, source.work, run};
}

Reader FirstInputReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return BroadcastReader(inputs(node.input(0)), node.input(0).sizes(), node.output().sizes());
}

Element Finish(const Node& node, double value) {
  // The kernels ignore any other activation.
  const ir::Activation activation = node.activation();
  if (activation == ir::Activation::kRelu) value = std::max(value, 0.0);
  if (activation == ir::Activation::kReluN1To1) value = std::clamp(value, -1.0, 1.0);
  if (activation == ir::Activation::kRelu6) value = std::clamp(value, 0.0, 6.0);
  const Tensor& result = node.output().tensor();
  if (IsUnscaled(node.output())) return Represent(result.type, value);
  if (std::isnan(value)) return std::nullopt;
  const double steps = std::round(value / result.quantization->scales.front()) +
                       static_cast<double>(result.quantization->zero_points.front());
  char stored[sizeof(double)] = {};
  ir::StoreNumber(result.type, steps, stored, 0);
  return ir::LoadNumber(result.type, stored, 0);
}

Support ScaleSupport(const Node& node) {
  Support support = Support::kExact;
  for (const Values& side : {node.inputs(), node.outputs()}) {
    for (const Value& value : side) {
      if (IsUnscaled(value)) continue;
      const Quantization& scaling = *value.tensor().quantization;
      const bool is_plain =
          !scaling.opaque && !scaling.scales.empty() && !scaling.zero_points.empty();
      if (!is_plain || (!scaling.per_tensor() && !value.is_constant())) return Support::kNone;
      support = Support::kModelled;
    }
  }
  return support;
}

Reader RealReader(Value value, const Reader& stored) {
  const Quantization& scaling = *value.tensor().quantization;
  const bool has_axis = !scaling.per_tensor() && value.rank() > 0;
  const AroundAxis channels(has_axis ? value.sizes() : Dims{1}, has_axis ? scaling.axis : 0);
  return {[&stored, &scaling, channels](int64_t index) -> Element {
            const Element number = stored.at(index);
            const int64_t channel = channels.Along(index);
            const auto zero =
                static_cast<double>(scaling.zero_points[channel % scaling.zero_points.size()]);
            return number ? Element((*number - zero) * scaling.scales[channel]) : number;
          },
          stored.work};
}

Reader MapReader(const Node& node, const Sources& inputs, std::function<double(double)> map) {
  const Reader& x = inputs(node.input(0));
  return {[node, &x, map = std::move(map)](int64_t index) {
            const Element value = x.at(index);
            return value ? Finish(node, map(*value)) : value;
          },
          MoreWork(x.work, 1)};
}

Support CopySupport(const Node& node) {
  for (const Value& output : node.outputs()) {
    if (IsFloat(output.type())) continue;
    if (output.is_quantized() && !output.tensor().quantization->per_tensor()) return Support::kNone;
    for (const Value& input : node.inputs()) {
      const bool is_data = input && input.type() == output.type();
      if (is_data && !SameQuantization(input, output)) return Support::kNone;
    }
  }
  return Support::kExact;
}

Support SumSupport(const Node& node) {
  return std::min(ScaleSupport(node),
                  IsFloat(node.output().type()) ? Support::kRounding : Support::kExact);
}

}  // namespace litefit::ops
