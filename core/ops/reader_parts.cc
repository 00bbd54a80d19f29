#include "core/ops/reader_parts.h"

#include <algorithm>

namespace litefit::ops {

Reader Strided(const Reader& source, const Dims& from, Dims begin, Dims step, Dims count) {
  return Remap(
      source, std::move(count),
      [begin = std::move(begin), step = std::move(step), strides = ir::Strides(from)](
          int axis, int64_t at) { return (begin[axis] + at * step[axis]) * strides[axis]; });
}

Reader BroadcastReader(const Reader& source, ir::DimSpan from, ir::DimSpan to) {
  if (ir::ElementCount(from) == ir::ElementCount(to)) {
    return {[&source](int64_t index) { return source.at(index); }, source.work,
            [&source](int64_t first, absl::Span<double> out) { return source.Run(first, out); }};
  }
  const ir::Dims lifted = ir::WithRank(from, ir::Rank(to));
  ir::Dims strides = ir::Strides(lifted);
  for (int axis = 0; axis < ir::Rank(to); ++axis) {
    if (lifted[axis] == 1) strides[axis] = 0;
  }
  const auto place = [strides, shape = ir::Dims(to.begin(), to.end())](int64_t index) {
    return MapIndex(shape, index, [&](int axis, int64_t at) { return at * strides[axis]; });
  };
  const int64_t row = ir::ElementCount(from) == 1 ? ir::ElementCount(to) : to.back();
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
  return BroadcastReader(inputs(node.input(0)), SizesOf(node.input(0)), SizesOf(node.output()));
}

Element Finish(const Node& node, double value) {
  const Type type = node.output().type();
  switch (FusedActivation(node.attributes())) {
    case ir::Activation::kNone:
      return Represent(type, value);
    case ir::Activation::kRelu:
      return Represent(type, std::max(value, 0.0));
    case ir::Activation::kReluN1To1:
      return Represent(type, std::clamp(value, -1.0, 1.0));
    case ir::Activation::kRelu6:
      return Represent(type, std::clamp(value, 0.0, 6.0));
    default:  // The kernels ignore the others.
      return Represent(type, value);
  }
}

Support CopySupport(const Node& node) {
  for (const Value& output : node.outputs()) {
    if (IsFloat(output.type())) continue;
    if (output.is_quantized() && !output.tensor().quantization->per_tensor()) return Support::kNone;
    for (const Value& input : node.inputs()) {
      const bool is_data = input && input.type() == output.type();
      if (is_data && !SameQuantization(input.tensor(), output.tensor())) return Support::kNone;
    }
  }
  return Support::kExact;
}

Support SumSupport(const Node& node) {
  if (!std::ranges::all_of(node.inputs(), IsUnscaled)) return Support::kNone;
  return IsFloat(node.output().type()) ? Support::kRounding : Support::kExact;
}

}  // namespace litefit::ops
