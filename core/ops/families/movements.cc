// Ops that reorder, repeat or pad one tensor by a fixed pattern.

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ir/names.h"
#include "core/ops/family.h"
#include "core/ops/parameters.h"

namespace litefit::ops {
namespace {

Outputs TransposeShape(const Inputs& in) {
  const absl::StatusOr<Dims> permutation = ReadPermutation(in.graph(), in.op());
  if (!permutation.ok()) return OnlyRank(in, permutation.status());
  Dims shape;
  for (const int64_t axis : *permutation) shape.push_back(in.shape(0)[axis]);
  return One(in.type(0), std::move(shape));
}

Outputs PadShape(const Inputs& in) {
  const absl::StatusOr<Padding> padding = ReadPadding(in.graph(), in.op());
  if (!padding.ok()) return OnlyRank(in, padding.status());
  if (in.has(2) && (in.type(2) != in.type(0) || !MayEqual(ElementCount(in.shape(2)), 1))) {
    return in.Reject("the filler must be one ", Name(in.type(0)));
  }
  Dims shape = in.shape(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t widest = std::max(padding->before[axis], padding->after[axis]);
    // REFLECT leaves the edge itself out of the mirror image.
    const int64_t mirrored =
        shape[axis] - (in.option(opt::kMode) == opt::MirrorMode::kReflect ? 1 : 0);
    if (in.op().code == kMirrorPad && shape[axis] > 0 && widest > mirrored) {
      return in.Reject("axis ", axis, " is too short to mirror ", widest, " elements");
    }
    shape[axis] = Plus(shape[axis], padding->before[axis] + padding->after[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs TileShape(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(1));
  if (Rank(shape) != in.rank(0)) return in.RejectShapes(0, 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = Times(shape[axis], in.shape(0)[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs BroadcastToShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const Dims wanted, in.SizeList(1));
  const std::optional<Dims> shape = Broadcast(in.shape(0), wanted);
  if (!shape || !Compatible(*shape, wanted)) {
    return in.Reject(ToString(in.shape(0)), " does not broadcast to ", ToString(wanted));
  }
  return One(in.type(0), *Unify(*shape, wanted));
}

Outputs ReverseShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  for (const int64_t axis : in.Values(1).value_or(Dims())) {
    RETURN_IF_ERROR(in.Axis(axis, in.rank(0)).status());
  }
  return LikeFirstInput(in);
}

Version TransposeVersion(const Operands& op) {
  constexpr int32_t kByRank[] = {1, 4, 6};
  return If(op.in(1).type == Type::kI32, kByRank[std::clamp(op.in(0).rank() - 4, 0, 2)]);
}

Version PadVersion(const Operands& op) {
  return If(IsIndex(op.in(1)), op.in(0).rank() > 4 ? 4 : 1);
}

// The kernel reverses several axes only if they are neighbours.
Version ReverseVersion(const Operands& op) {
  if (op.in(1).type != Type::kI32) return std::nullopt;
  std::optional<Dims> axes = ReadDims(op.in(1));
  if (!axes || axes->empty()) return If(ElementCount(op.in(1).shape) == 1);
  for (int64_t& axis : *axes) axis = NormalAxis(axis, op.in(0).rank()).value_or(0);
  const auto [lowest, highest] = std::ranges::minmax(*axes);
  return If(highest - lowest + 1 == Rank(*axes));
}

Support TransposeSupport(const Node& node) {
  return ReadPermutation(node).ok() ? CopySupport(node) : Support::kNone;
}

Reader TransposeReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const Dims strides = ir::Strides(node.input(0).sizes());
  Dims moved = *ReadPermutation(node);
  for (int64_t& axis : moved) axis = strides[axis];
  return Remap(source, node.output().sizes(),
               [moved](int axis, int64_t at) { return at * moved[axis]; });
}

Reader TileReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const Dims& from = node.input(0).sizes();
  return Remap(source, node.output().sizes(),
               [from, strides = ir::Strides(from)](int axis, int64_t at) {
                 return at % from[axis] * strides[axis];
               });
}

Support ReverseSupport(const Node& node) {
  return ReadDims(node.input(1).tensor()) ? CopySupport(node) : Support::kNone;
}

Reader ReverseReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const Dims& shape = node.input(0).sizes();
  Dims begin(shape.size(), 0);
  Dims step(shape.size(), 1);
  for (const int64_t named : ReadDims(node.input(1).tensor()).value_or(Dims())) {
    if (const std::optional<int> axis = NormalAxis(named, Rank(shape))) {
      begin[*axis] = shape[*axis] - 1;
      step[*axis] = -1;
    }
  }
  return Strided(source, shape, begin, step, shape);
}

Element PadValue(const Node& node) {
  const Tensor& result = node.output().tensor();
  if (node.input(2)) {
    const std::optional<std::vector<double>> given = ReadNumbers(node.input(2).tensor());
    return given && given->size() == 1 ? Element(given->front()) : std::nullopt;
  }
  const bool shifted = !IsUnscaled(node.output()) && !result.quantization->zero_points.empty();
  return shifted ? static_cast<double>(result.quantization->zero_points.front()) : 0.0;
}

Support PadSupport(const Node& node) {
  const bool known = ReadPadding(node).ok() && PadValue(node);
  return known ? CopySupport(node) : Support::kNone;
}

Reader PadReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const Dims& from = node.input(0).sizes();
  const bool mirror = node.code() == kMirrorPad;
  const int64_t repeats_edge = node.option(opt::kMode) == opt::MirrorMode::kSymmetric ? 1 : 0;
  const auto offset = [=, before = ReadPadding(node)->before, strides = ir::Strides(from)](
                          int axis, int64_t at) {
    at -= before[axis];
    if (mirror && at < 0) at = -at - repeats_edge;
    if (mirror && at >= from[axis]) at = 2 * (from[axis] - 1) - at + repeats_edge;
    return at < 0 || at >= from[axis] ? -1 : at * strides[axis];
  };
  return Remap(source, node.output().sizes(), offset, mirror ? std::nullopt : PadValue(node));
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBroadcastTo, .operands = 2, .shape = BroadcastToShape, .sized_by = Slots(1),
     .versions = {.f32 = 2, .i32 = 2, .i64 = 2, .boolean = 2, .u8 = 2, .i8 = 3, .i16 = 3, .f16 = 2},
     .scales = Scales::kKept, .max_rank = 8, .version_by_operands = NeedsIndices<1>,
     .evaluator = {CopySupport, FirstInputReader}, .data = {Flow::kMoves}},
    {.code = kMirrorPad, .operands = 2, .shape = PadShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .version_by_operands = NeedsIndices<1>,
     .evaluator = {PadSupport, PadReader}, .data = {Flow::kMoves}},
    {.code = kPad, .operands = 2, .shape = PadShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .max_rank = 5, .version_by_operands = PadVersion,
     .evaluator = {PadSupport, PadReader}, .data = {Flow::kPicks}},
    {.code = kPadv2, .operands = 2, .shape = PadShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .max_rank = 5, .version_by_operands = PadVersion,
     .evaluator = {PadSupport, PadReader}, .data = {Flow::kPicks, Slots(0, 2)}},
    {.code = kReverseSequence, .operands = 2, .shape = LikeFirstInput},
    {.code = kReverseV2, .operands = 2, .shape = ReverseShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 2, .u8 = 1, .i8 = 3, .i16 = 1},
     .scales = Scales::kKept, .max_rank = 8, .version_by_operands = ReverseVersion,
     .evaluator = {ReverseSupport, ReverseReader}, .data = {Flow::kMoves}},
    {.code = kTile, .operands = 2, .shape = TileShape, .sized_by = Slots(1),
     .runs_at_start_up = true,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 3},
     .scales = Scales::kKept, .version_by_operands = NeedsIndices<1>,
     .evaluator = {CopySupport, TileReader}, .data = {Flow::kMoves}},
    {.code = kTranspose, .operands = 2, .shape = TransposeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 3, .u8 = 1, .i8 = 2, .i16 = 5},
     .scales = Scales::kKept, .max_rank = 6, .version_by_operands = TransposeVersion,
     .evaluator = {TransposeSupport, TransposeReader}, .data = {Flow::kMoves}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> MovementsOps() { return kDefs; }

}  // namespace litefit::ops
