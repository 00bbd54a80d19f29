#pragma once

// The index arithmetic and the small readers that the evaluator's kernels are made of.

#include <algorithm>
#include <utility>

#include "core/ops/ir_names.h"
#include "core/ops/reader.h"

namespace litefit::ops {

inline int64_t MoreWork(int64_t a, int64_t b) { return std::min(a + b, kHuge); }

// A shape seen as [outer, extent, inner] around one axis.
struct AroundAxis {
  AroundAxis(DimSpan shape, int axis)
      : extent(shape[axis]), inner(ElementCount(shape.subspan(axis + 1))) {}

  int64_t Outer(int64_t index) const { return index / inner / extent; }
  int64_t Along(int64_t index) const { return index / inner % extent; }
  int64_t Index(int64_t outer, int64_t along, int64_t within) const {
    return (outer * extent + along) * inner + within;
  }

  int64_t extent;
  int64_t inner;
};

// The sum of offset(axis, coordinate) over the coordinates that `index` has in `shape`; -1 as soon
// as one is negative.
template <typename Offset>
int64_t MapIndex(DimSpan shape, int64_t index, const Offset& offset) {
  int64_t mapped = 0;
  for (int axis = ir::Rank(shape) - 1; axis >= 0; --axis) {
    const int64_t part = offset(axis, index % shape[axis]);
    if (part < 0) return -1;
    mapped += part;
    index /= shape[axis];
  }
  return mapped;
}

// A result of `shape` whose element comes from the sum of offset(axis, coordinate) in `source`, or
// is `fill` where an offset is negative.
template <typename Offset>
Reader Remap(const Reader& source, Dims shape, const Offset& offset, Element fill = std::nullopt) {
  return {[&source, shape = std::move(shape), offset, fill](int64_t index) {
            const int64_t from = MapIndex(shape, index, offset);
            return from < 0 ? fill : source.at(from);
          },
          MoreWork(source.work, 1)};
}

// The sum of term(i) for i in [begin, end).
template <typename Term>
Element Sum(int64_t begin, int64_t end, const Term& term) {
  double total = 0;
  for (int64_t i = begin; i < end; ++i) {
    const Element next = term(i);
    if (!next) return std::nullopt;
    total += *next;
  }
  return total;
}

// The elements begin + i * step of `source`, whose shape is `from`.
Reader Strided(const Reader& source, const Dims& from, Dims begin, Dims step, Dims count);

// `source`, of shape `from`, broadcast to `to`.
Reader BroadcastReader(const Reader& source, DimSpan from, DimSpan to);

// The first input, broadcast to the result. A reshape is a broadcast that adds no elements.
Reader FirstInputReader(const Node& node, int slot, const Sources& inputs);

// The op's fused activation, then rounding to its result's type and scale.
Element Finish(const Node& node, double value);

// Whether the value's stored numbers are its real ones.
inline bool IsUnscaled(Value value) { return !value.is_quantized() || IsFloat(value.type()); }

// kExact if the op has no quantised value, and kModelled if it has only plain scales.
Support ScaleSupport(const Node& node);

// For an op whose kernel is only modelled, whatever its values.
inline Support ModelSupport(const Node& node) {
  return std::min(ScaleSupport(node), Support::kModelled);
}

// The real numbers of a quantised value.
Reader RealReader(Value value, const Reader& stored);

// A function of each element of the first input, in real numbers.
Reader MapReader(const Node& node, const Sources& inputs, std::function<double(double)> map);

// For an op that copies stored numbers: its results must keep the scale of each input of their
// type.
Support CopySupport(const Node& node);

// For an op that adds or multiplies real numbers.
Support SumSupport(const Node& node);

}  // namespace litefit::ops
