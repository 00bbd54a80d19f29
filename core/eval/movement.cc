// Ops that move data by a rule that is fixed in the file.

#include <algorithm>
#include <vector>

#include "core/eval/families.h"
#include "core/ir/constant.h"
#include "core/ir/op_traits.h"
#include "core/ir/operands.h"

namespace litefit::eval {
namespace {

using enum ir::OpCode;
using ir::Dims;
using ir::Node;
using ir::Value;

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

Reader Strided(const Reader& source, const Dims& from, Dims begin, Dims step, Dims count) {
  return Remap(
      source, std::move(count),
      [begin = std::move(begin), step = std::move(step), strides = ir::Strides(from)](
          int axis, int64_t at) { return (begin[axis] + at * step[axis]) * strides[axis]; });
}

Reader Transpose(const Node& node, const Reader& source) {
  const Dims strides = ir::Strides(SizesOf(node.input(0)));
  Dims moved = *ReadPermutation(node.graph(), node.op());
  for (int64_t& axis : moved) axis = strides[axis];
  return Remap(source, SizesOf(node.output()),
               [moved](int axis, int64_t at) { return at * moved[axis]; });
}

Reader Tile(const Node& node, const Reader& source) {
  const Dims& from = SizesOf(node.input(0));
  return Remap(source, SizesOf(node.output()),
               [from, strides = ir::Strides(from)](int axis, int64_t at) {
                 return at % from[axis] * strides[axis];
               });
}

Reader Reverse(const Node& node, const Reader& source) {
  const Dims& shape = SizesOf(node.input(0));
  Dims begin(shape.size(), 0);
  Dims step(shape.size(), 1);
  for (const int64_t named : ReadDims(node.input(1).tensor()).value_or(Dims())) {
    if (const std::optional<int> axis = ir::NormalAxis(named, ir::Rank(shape))) {
      begin[*axis] = shape[*axis] - 1;
      step[*axis] = -1;
    }
  }
  return Strided(source, shape, begin, step, shape);
}

Element PadValue(const Node& node) {
  const ir::Tensor& result = node.output().tensor();
  if (node.input(2)) {
    const std::optional<std::vector<double>> given = ReadNumbers(node.input(2).tensor());
    return given && given->size() == 1 ? Element(given->front()) : std::nullopt;
  }
  const bool shifted = !IsUnscaled(node.output()) && !result.quantization->zero_points.empty();
  return shifted ? static_cast<double>(result.quantization->zero_points.front()) : 0.0;
}

Reader Pad(const Node& node, const Reader& source) {
  const Dims& from = SizesOf(node.input(0));
  const bool mirror = node.code() == kMirrorPad;
  const int64_t repeats_edge = node.attributes().Int("mode") != 0 ? 1 : 0;
  const auto offset = [=, before = ReadPadding(node.graph(), node.op())->before,
                       strides = ir::Strides(from)](int axis, int64_t at) {
    at -= before[axis];
    if (mirror && at < 0) at = -at - repeats_edge;
    if (mirror && at >= from[axis]) at = 2 * (from[axis] - 1) - at + repeats_edge;
    return at < 0 || at >= from[axis] ? -1 : at * strides[axis];
  };
  return Remap(source, SizesOf(node.output()), offset, mirror ? std::nullopt : PadValue(node));
}

std::optional<int> AxisOf(const Node& node) {
  switch (node.code()) {
    case kSplit:
    case kSplitV: {
      const bool axis_first = node.code() == kSplit;
      const std::optional<Dims> axis = ReadDims(node.input(axis_first ? 0 : 2).tensor());
      if (!axis || axis->size() != 1) return std::nullopt;
      return ir::NormalAxis(axis->front(), node.input(axis_first ? 1 : 0).rank());
    }
    case kUnpack:
      return ir::NormalAxis(node.attributes().Int("axis"), node.input(0).rank());
    default:
      return ir::NormalAxis(node.attributes().Int("axis"), node.output().rank());
  }
}

// CONCATENATION and PACK.
Reader Join(const Node& node, const Inputs& inputs) {
  const int axis = AxisOf(node).value_or(0);
  std::vector<const Reader*> parts;
  std::vector<int64_t> starts = {0};
  int64_t work = 0;
  for (const Value& input : node.inputs()) {
    parts.push_back(&inputs(input));
    starts.push_back(starts.back() + (node.code() == kPack ? 1 : SizesOf(input)[axis]));
    work = std::max(work, parts.back()->work);
  }
  return {
      [parts, starts, whole = AroundAxis(SizesOf(node.output()), axis)](int64_t index) {
        const int64_t along = whole.Along(index);
        const auto part = std::ranges::upper_bound(starts, along) - starts.begin() - 1;
        const int64_t row = whole.Outer(index) * (starts[part + 1] - starts[part]);
        return parts[part]->at((row + along - starts[part]) * whole.inner + index % whole.inner);
      },
      MoreWork(work, 1)};
}

// SPLIT, SPLIT_V and UNPACK.
Reader Part(const Node& node, int slot, const Inputs& inputs) {
  const int axis = AxisOf(node).value_or(0);
  const Value whole = node.input(node.code() == kSplit ? 1 : 0);
  const auto extent = [&](int part) {
    return node.code() == kUnpack ? 1 : SizesOf(node.output(part))[axis];
  };
  Dims begin(whole.rank(), 0);
  for (int earlier = 0; earlier < slot; ++earlier) begin[axis] += extent(earlier);
  Dims count = SizesOf(whole);
  count[axis] = extent(slot);
  return Strided(inputs(whole), SizesOf(whole), begin, Dims(whole.rank(), 1), count);
}

bool HasKnownRule(const Node& node) {
  switch (node.code()) {
    case kTranspose:
      return ReadPermutation(node.graph(), node.op()).ok();
    case kSlice:
    case kStridedSlice:
      return ReadSlice(node.graph(), node.op(), ir::Sizes::kStored).ok();
    case kPad:
    case kPadv2:
    case kMirrorPad:
      return ReadPadding(node.graph(), node.op()).ok() && PadValue(node);
    case kReverseV2:
      return ReadDims(node.input(1).tensor()).has_value();
    case kConcatenation:
    case kPack:
    case kSplit:
    case kSplitV:
    case kUnpack:
      return AxisOf(node) && FusedActivation(node.attributes()) == ir::Activation::kNone;
    case kTile:
    case kBroadcastTo:
      return true;
    default:
      return IsReshape(node.code());
  }
}

}  // namespace

Support MovementSupport(const Node& node) {
  return HasKnownRule(node) && KeepsScale(node) ? Support::kExact : Support::kNone;
}

Reader CompileMovement(const Node& node, int slot, const Inputs& inputs) {
  const Value data = node.input(0);
  switch (node.code()) {
    case kTranspose:
      return Transpose(node, inputs(data));
    case kSlice:
    case kStridedSlice: {
      const ir::SliceSpec slice = *ReadSlice(node.graph(), node.op(), ir::Sizes::kStored);
      return Strided(inputs(data), SizesOf(data), slice.begin, slice.stride, slice.count);
    }
    case kPad:
    case kPadv2:
    case kMirrorPad:
      return Pad(node, inputs(data));
    case kReverseV2:
      return Reverse(node, inputs(data));
    case kConcatenation:
    case kPack:
      return Join(node, inputs);
    case kSplit:
    case kSplitV:
    case kUnpack:
      return Part(node, slot, inputs);
    case kTile:
      return Tile(node, inputs(data));
    default:
      // A reshape is a broadcast that adds no elements.
      return Broadcast(inputs(data), SizesOf(data), SizesOf(node.output()));
  }
}

}  // namespace litefit::eval
