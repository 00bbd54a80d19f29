#include "core/ops/parameters.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <optional>

#include "core/ops/options.h"
#include "core/ops/shape_rule.h"

namespace litefit::ops {
namespace {

// The masks have one bit for each.
constexpr int kMaxSliceEntries = 32;

void AddAxis(int64_t begin, int64_t stride, int64_t count, bool whole, SliceSpec& spec) {
  spec.begin.push_back(begin);
  spec.stride.push_back(count == 0 || count == 1 ? 1 : stride);
  spec.count.push_back(count);
  spec.whole.push_back(whole);
}

void AddWholeAxis(int64_t size, SliceSpec& spec) {
  AddAxis(0, 1, size, true, spec);
  spec.result_shape.push_back(size);
}

// Python's start:stop:stride, where an absent bound is the axis's end.
struct Range {
  std::optional<int64_t> start;
  std::optional<int64_t> stop;
  int64_t stride = 1;
  // `stop` counts from `start`.
  bool offset = false;
};

void AddDynamicRange(const Range& range, SliceSpec& spec) {
  const int64_t start = range.start.value_or(range.stride > 0 ? 0 : kUnknown);
  const int64_t begin = range.stride > 0 && start >= 0 ? start : kUnknown;
  const bool to_end = !range.stop || *range.stop >= std::numeric_limits<int32_t>::max();
  AddAxis(begin, range.stride, kUnknown, begin == 0 && range.stride == 1 && to_end, spec);
  spec.result_shape.push_back(kUnknown);
}

void AddRange(int64_t size, const Range& range, SliceSpec& spec) {
  if (size < 0) return AddDynamicRange(range, spec);
  const bool forward = range.stride > 0;
  const int64_t low = forward ? 0 : -1;
  const int64_t high = forward ? size : size - 1;
  const auto place = [&](int64_t at) { return std::clamp(at < 0 ? at + size : at, low, high); };
  const int64_t begin = range.start ? place(*range.start) : (forward ? low : high);
  const int64_t end =
      range.stop ? place(*range.stop + (range.offset ? begin : 0)) : (forward ? high : low);
  const int64_t span = std::max<int64_t>(forward ? end - begin : begin - end, 0);
  const int64_t step = std::abs(range.stride);
  const int64_t count = (span + step - 1) / step;
  AddAxis(count == 0 ? 0 : begin, range.stride, count, count == size && (forward || size <= 1),
          spec);
  spec.result_shape.push_back(count);
}

absl::Status AddShrunkAxis(const Inputs& in, int64_t size, const Range& range, SliceSpec& spec) {
  const int64_t index = range.start.value_or(range.stride > 0 ? 0 : -1);
  if (size < 0) {
    AddAxis(index < 0 ? kUnknown : index, 1, 1, false, spec);
  } else if (index >= size || size == 0) {
    return in.Reject("index ", index, " is out of range for size ", size);
  } else {
    AddAxis(index < 0 ? std::max<int64_t>(index + size, 0) : index, 1, 1, size == 1, spec);
  }
  return absl::OkStatus();
}

absl::StatusOr<SliceSpec> ReadStridedSlice(const Inputs& in) {
  RETURN_IF_ERROR(in.Expect(4));
  ASSIGN_OR_RETURN(const Dims starts, in.Constant(1));
  ASSIGN_OR_RETURN(const Dims stops, in.Constant(2));
  ASSIGN_OR_RETURN(const Dims strides, in.Constant(3));
  const int entries = Rank(starts);
  if (Rank(stops) != entries || Rank(strides) != entries || entries > kMaxSliceEntries) {
    return in.Reject("begin, end and strides must be short lists of one length");
  }
  const auto masked = [&](const ir::Option<int64_t>& mask, int entry) {
    return ((static_cast<uint64_t>(in.option(mask)) >> entry) & 1) != 0;
  };
  const Dims& shape = in.shape(0);
  // The axes that no entry names: the ellipsis stands for them.
  int spare = Rank(shape);
  for (int entry = 0; entry < entries; ++entry) {
    if (!masked(opt::kEllipsisMask, entry) && !masked(opt::kNewAxisMask, entry)) --spare;
  }
  if (spare < 0) return in.Reject("more entries than ", ToString(shape), " has axes");

  SliceSpec spec;
  for (int entry = 0; entry < entries; ++entry) {
    if (masked(opt::kEllipsisMask, entry)) {
      for (; spare > 0; --spare) AddWholeAxis(shape[spec.count.size()], spec);
      continue;
    }
    if (masked(opt::kNewAxisMask, entry)) {
      spec.result_shape.push_back(1);
      continue;
    }
    if (strides[entry] == 0) return in.Reject("a stride is 0");
    Range range{.stride = strides[entry], .offset = in.option(opt::kOffset)};
    if (!masked(opt::kBeginMask, entry)) range.start = starts[entry];
    if (!masked(opt::kEndMask, entry)) range.stop = stops[entry];
    const int64_t size = shape[spec.count.size()];
    if (masked(opt::kShrinkAxisMask, entry)) {
      RETURN_IF_ERROR(AddShrunkAxis(in, size, range, spec));
    } else {
      AddRange(size, range, spec);
    }
  }
  for (; spare > 0; --spare) AddWholeAxis(shape[spec.count.size()], spec);
  return spec;
}

absl::StatusOr<SliceSpec> ReadPlainSlice(const Inputs& in) {
  RETURN_IF_ERROR(in.Expect(3));
  ASSIGN_OR_RETURN(const Dims begins, in.Constant(1));
  ASSIGN_OR_RETURN(const Dims lengths, in.Constant(2));
  if (Rank(begins) != in.rank(0) || Rank(lengths) != in.rank(0)) {
    return in.Reject("begin and size need one entry for each axis of ", ToString(in.shape(0)));
  }
  SliceSpec spec;
  for (int axis = 0; axis < in.rank(0); ++axis) {
    const int64_t size = in.shape(0)[axis];
    const int64_t begin = begins[axis];
    const int64_t length = lengths[axis];
    if (begin < 0 || length < -1 || (size >= 0 && begin + std::max<int64_t>(length, 0) > size)) {
      return in.Reject("the slice of axis ", axis, " lies outside ", ToString(in.shape(0)));
    }
    const int64_t rest = size < 0 ? kUnknown : size - begin;
    const int64_t count = length < 0 ? rest : length;
    AddAxis(begin, 1, count, begin == 0 && count == size, spec);
  }
  spec.result_shape = spec.count;
  return spec;
}

}  // namespace

absl::StatusOr<SliceSpec> ReadSlice(const Graph& graph, const Op& op, Sizes sizes) {
  const Inputs in(graph, op, sizes);
  return op.code == kSlice ? ReadPlainSlice(in) : ReadStridedSlice(in);
}

absl::StatusOr<std::vector<bool>> ReadReducedAxes(const Graph& graph, const Op& op) {
  const Inputs in(graph, op, Sizes::kDeclared);
  RETURN_IF_ERROR(in.Expect(2));
  ASSIGN_OR_RETURN(const Dims axes, in.Constant(1));
  std::vector<bool> reduced(in.rank(0));
  // The kernel reduces a scalar to itself, whatever the axes.
  if (reduced.empty()) return reduced;
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, in.Axis(given, in.rank(0)));
    reduced[axis] = true;
  }
  return reduced;
}

absl::StatusOr<Padding> ReadPadding(const Graph& graph, const Op& op) {
  const Inputs in(graph, op, Sizes::kDeclared);
  RETURN_IF_ERROR(in.Expect(2));
  if (!Compatible(in.shape(1), {in.rank(0), 2})) return in.RejectShapes(0, 1);
  ASSIGN_OR_RETURN(const Dims amounts, in.Constant(1));
  if (!IsStatic(amounts)) return in.Reject("a padding is negative");
  Padding padding;
  for (size_t i = 0; i < amounts.size(); i += 2) {
    padding.before.push_back(amounts[i]);
    padding.after.push_back(amounts[i + 1]);
  }
  return padding;
}

absl::StatusOr<Dims> ReadPermutation(const Graph& graph, const Op& op) {
  const Inputs in(graph, op, Sizes::kDeclared);
  RETURN_IF_ERROR(in.Expect(2));
  if (!Compatible(in.shape(1), {in.rank(0)})) return in.RejectShapes(0, 1);
  ASSIGN_OR_RETURN(const Dims given, in.Constant(1));
  Dims permutation;
  for (const int64_t entry : given) {
    ASSIGN_OR_RETURN(const int axis, in.Axis(entry, in.rank(0)));
    if (std::ranges::count(permutation, axis) > 0) return in.Reject("axis ", axis, " comes twice");
    permutation.push_back(axis);
  }
  return permutation;
}

absl::StatusOr<int> ReadAxis(Value list, Value x) {
  const Dims named = ReadDims(list.tensor()).value_or(Dims());
  const std::optional<int> axis = named.size() == 1 ? NormalAxis(named[0], x.rank()) : std::nullopt;
  if (!axis) return absl::UnimplementedError("its axis is known only at run time");
  return *axis;
}

std::optional<int> ReadPartsAxis(const Node& node) {
  if (!node.Is(kSplit, kSplitV))
    return NormalAxis(node.option(opt::kAxis),
                      (node.Is(kUnpack) ? node.input(0) : node.output()).rank());
  const absl::StatusOr<int> axis = node.Is(kSplit) ? ReadAxis(node.input(0), node.input(1))
                                                   : ReadAxis(node.input(2), node.input(0));
  return axis.ok() ? std::optional(*axis) : std::nullopt;
}

}  // namespace litefit::ops
