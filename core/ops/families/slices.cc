// Ops that take a box of a tensor, or write one.

#include <algorithm>
#include <utility>

#include "core/ops/family.h"
#include "core/ops/parameters.h"

namespace litefit::ops {
namespace {

Outputs SliceShape(const Inputs& in) {
  absl::StatusOr<SliceSpec> spec = ReadSlice(in.graph(), in.op(), in.sizes());
  if (spec.ok()) return One(in.type(0), std::move(spec->result_shape));
  // Wherever it begins, it is as long as it says.
  const std::optional<Dims> lengths = in.Values(2);
  if (absl::IsUnimplemented(spec.status()) && lengths && Rank(*lengths) == in.rank(0)) {
    Dims shape = *lengths;
    for (int64_t& length : shape) length = std::max(length, kUnknown);
    return One(in.type(0), std::move(shape));
  }
  return OnlyRank(in, spec.status());
}

// With bounds that are known only at run time, the masks still say which axes stay whole.
Outputs RuntimeStridedSlice(const Inputs& in) {
  const int64_t entries = ElementCount(in.shape(1));
  if (entries < 0 || entries > 32 || in.option(opt::kEllipsisMask) != 0) {
    return in.Undecided("the bounds are not constant");
  }
  const std::optional<Dims> strides = in.Values(3);
  // With this option the ends are lengths, and the kernel does not clamp them.
  const std::optional<Dims> lengths = in.option(opt::kOffset) ? in.Values(2) : std::nullopt;
  Dims shape;
  int axis = 0;
  for (int entry = 0; entry < entries; ++entry) {
    const auto masked = [&](const ir::Option<int64_t>& mask) {
      return ((static_cast<uint64_t>(in.option(mask)) >> entry) & 1) != 0;
    };
    if (masked(opt::kNewAxisMask)) {
      shape.push_back(1);
      continue;
    }
    if (axis == in.rank(0)) return in.Reject("more entries than the input has axes");
    const int64_t size = in.shape(0)[axis++];
    if (masked(opt::kShrinkAxisMask)) continue;
    const bool unit_stride = strides && entry < Rank(*strides) && (*strides)[entry] == 1;
    const bool whole = unit_stride && masked(opt::kBeginMask) && masked(opt::kEndMask);
    const bool counted = unit_stride && lengths && entry < Rank(*lengths);
    shape.push_back(counted ? std::max((*lengths)[entry], kUnknown) : (whole ? size : kUnknown));
  }
  return One(in.type(0), Concat({shape, DimSpan(in.shape(0)).subspan(axis)}));
}

Outputs StridedSliceShape(const Inputs& in) {
  absl::StatusOr<SliceSpec> spec = ReadSlice(in.graph(), in.op(), in.sizes());
  if (spec.ok()) return One(in.type(0), std::move(spec->result_shape));
  return absl::IsUnimplemented(spec.status()) ? RuntimeStridedSlice(in) : spec.status();
}

Outputs DynamicUpdateSliceShape(const Inputs& in) {
  if (in.type(0) != in.type(1)) return in.Reject("the update is of another type");
  if (in.rank(0) != in.rank(1)) return in.RejectShapes(0, 1);
  if (!Compatible(in.shape(2), {in.rank(0)})) return in.RejectShapes(0, 2);
  for (int axis = 0; axis < in.rank(0); ++axis) {
    const int64_t size = in.shape(0)[axis];
    if (size >= 0 && in.shape(1)[axis] > size) return in.RejectShapes(0, 1);
  }
  return LikeFirstInput(in);
}

Version SliceVersion(const Operands& op) {
  return If(IsIndex(op.in(1)) && op.in(2).type == op.in(1).type, op.in(0).rank() > 4 ? 5 : 1);
}

Version StridedSliceVersion(const Operands& op) {
  for (int slot = 1; slot <= 3; ++slot) {
    if (op.in(slot).type != Type::kI32) return std::nullopt;
  }
  if (op.option(opt::kOffset)) return 8;
  if (op.option(opt::kEllipsisMask) != 0 || op.option(opt::kNewAxisMask) != 0) return 6;
  return op.in(0).rank() > 4 ? 4 : 1;
}

Version UpdateSliceVersion(const Operands& op) {
  return If(IsIndex(op.in(2)), op.in(2).type == Type::kI64 ? 2 : 1);
}

Support SliceSupport(const Node& node) {
  return ReadSlice(node.graph(), node.op(), Sizes::kStored).ok() ? CopySupport(node)
                                                                 : Support::kNone;
}

Reader SliceReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const SliceSpec slice = *ReadSlice(node.graph(), node.op(), Sizes::kStored);
  const Value data = node.input(0);
  return Strided(inputs(data), data.sizes(), slice.begin, slice.stride, slice.count);
}

// The start is clamped so that the update fits.
Reader UpdateSliceReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& old = inputs(node.input(0));
  const Reader& update = inputs(node.input(1));
  const Reader& starts = inputs(node.input(2));
  const Dims& whole = node.output().sizes();
  const Dims& part = node.input(1).sizes();
  return {[=, &old, &update, &starts, strides = ir::Strides(part)](int64_t index) {
            const int64_t from = MapIndex(whole, index, [&](int axis, int64_t at) -> int64_t {
              const double last =
                  static_cast<double>(std::max<int64_t>(whole[axis] - part[axis], 0));
              at -= static_cast<int64_t>(std::clamp(starts.at(axis).value_or(0), 0.0, last));
              return at >= 0 && at < part[axis] ? at * strides[axis] : -1;
            });
            const Element value = from < 0 ? old.at(index) : update.at(from);
            return value ? Finish(node, *value) : value;
          },
          MoreWork(std::max(old.work, update.work), Times(starts.work, Rank(whole)))};
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kDynamicUpdateSlice, .operands = 3, .shape = DynamicUpdateSliceShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .i8 = 1}, .scales = Scales::kKept,
     .version_by_operands = UpdateSliceVersion, .evaluator = {ModelSupport, UpdateSliceReader}},
    {.code = kSlice, .operands = 3, .shape = SliceShape, .sized_by = Slots(1, 2),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .max_rank = 5, .version_by_operands = SliceVersion,
     .evaluator = {SliceSupport, SliceReader}, .data = {Flow::kMoves}, .selects = true},
    {.code = kStridedSlice, .operands = 4, .shape = StridedSliceShape, .sized_by = Slots(1, 2, 3),
     .runs_at_start_up = true,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 3, .u8 = 1, .i8 = 2, .i16 = 1},
     .scales = Scales::kKept, .max_rank = 5, .version_by_operands = StridedSliceVersion,
     .evaluator = {SliceSupport, SliceReader}, .data = {Flow::kMoves}, .selects = true},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> SlicesOps() { return kDefs; }

}  // namespace litefit::ops
