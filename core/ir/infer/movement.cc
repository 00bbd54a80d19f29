// Ops that move elements by a fixed pattern.

#include <algorithm>

#include "core/ir/constant.h"
#include "core/ir/infer/rules.h"
#include "core/ir/operands.h"

namespace litefit::ir::infer {
namespace {

// Keeps an absurd option from asking for an absurd list.
constexpr int64_t kMaxOutputs = 1 << 16;

Outputs Several(const Inputs& in, int64_t count, Type type, const Dims& shape) {
  const auto declared = static_cast<int64_t>(in.op().outputs.size());
  if (count < 1 || (declared > 0 ? count != declared : count > kMaxOutputs)) {
    return in.Reject("it cannot have ", count, " outputs");
  }
  return InferredOutputs(count, {type, shape});
}

// For parameters that are not constant: only the rank is known.
Outputs OnlyRank(const Inputs& in, const absl::Status& why) {
  if (!absl::IsUnimplemented(why)) return why;
  return One(in.type(0), Dims(in.rank(0), kUnknown));
}

Outputs Transpose(const Inputs& in) {
  const absl::StatusOr<Dims> permutation = ReadPermutation(in.graph(), in.op());
  if (!permutation.ok()) return OnlyRank(in, permutation.status());
  Dims shape;
  for (const int64_t axis : *permutation) shape.push_back(in.shape(0)[axis]);
  return One(in.type(0), std::move(shape));
}

Outputs Concatenation(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  // The kernel joins scalars as if each were a list of one.
  Dims shape(std::max(in.rank(0), 1), kUnknown);
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option("axis"), Rank(shape)));
  int64_t total = 0;
  for (int slot = 0; slot < in.count(); ++slot) {
    if (in.rank(slot) != in.rank(0)) return in.RejectShapes(0, slot);
    Dims part = WithRank(in.shape(slot), 1);
    total = Plus(total, std::exchange(part[axis], kUnknown));
    std::optional<Dims> both = Unify(shape, part);
    if (!both) return in.RejectShapes(0, slot);
    shape = *std::move(both);
  }
  shape[axis] = total;
  return One(in.type(0), std::move(shape));
}

Outputs Pack(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  if (in.option("values_count") != in.count()) {
    return in.Reject("values_count is not the number of inputs, ", in.count());
  }
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option("axis"), in.rank(0) + 1));
  std::optional<Dims> shape = in.shape(0);
  for (int slot = 1; slot < in.count(); ++slot) {
    shape = Unify(*shape, in.shape(slot));
    if (!shape) return in.RejectShapes(0, slot);
  }
  shape->insert(shape->begin() + axis, in.count());
  return One(in.type(0), *std::move(shape));
}

Outputs Unpack(const Inputs& in) {
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option("axis"), in.rank(0)));
  Dims shape = in.shape(0);
  const int64_t count = in.option("num");
  if (!MayEqual(shape[axis], count)) return in.Reject("num is not the size of axis ", axis);
  shape.erase(shape.begin() + axis);
  return Several(in, count, in.type(0), shape);
}

Outputs Split(const Inputs& in) {
  const int64_t count = in.option("num_splits");
  if (!in.Values(0)) return Several(in, count, in.type(1), Dims(in.rank(1), kUnknown));
  ASSIGN_OR_RETURN(const int axis, in.ConstantAxis(0, in.rank(1)));
  Dims shape = in.shape(1);
  if (count > 0 && shape[axis] >= 0) {
    if (shape[axis] % count != 0) {
      return in.Reject("a size of ", shape[axis], " has no ", count, " equal parts");
    }
    shape[axis] /= count;
  }
  return Several(in, count, in.type(1), shape);
}

Outputs SplitV(const Inputs& in) {
  const int64_t count = in.option("num_splits");
  if (!in.Values(2)) return Several(in, count, in.type(0), Dims(in.rank(0), kUnknown));
  ASSIGN_OR_RETURN(const int axis, in.ConstantAxis(2, in.rank(0)));
  Dims shape = in.shape(0);
  const int64_t size = std::exchange(shape[axis], kUnknown);
  ASSIGN_OR_RETURN(InferredOutputs parts, Several(in, count, in.type(0), shape));
  if (!Compatible(in.shape(1), {count})) return in.Reject("it needs ", count, " sizes");
  const std::optional<std::vector<int64_t>> lengths = ReadInts(in.tensor(1));
  if (!lengths) return parts;

  int64_t given = 0;
  for (const int64_t length : *lengths) given = length == -1 ? given : Plus(given, length);
  const int open = UnknownDims(*lengths);
  if (given < 0 || open > 1 || (size >= 0 && (open == 1 ? given > size : given != size))) {
    return in.Reject("the sizes do not add up to axis ", axis, " of ", ToString(in.shape(0)));
  }
  const int64_t rest = size < 0 ? kUnknown : size - given;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i].shape[axis] = (*lengths)[i] < 0 ? rest : std::min((*lengths)[i], kHuge);
  }
  return parts;
}

Outputs Slice(const Inputs& in) {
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
  if (entries < 0 || entries > 32 || in.option("ellipsis_mask") != 0) {
    return in.Undecided("the bounds are not constant");
  }
  const std::optional<Dims> strides = in.Values(3);
  // With this option the ends are lengths, and the kernel does not clamp them.
  const std::optional<Dims> lengths = in.option("offset") != 0 ? in.Values(2) : std::nullopt;
  Dims shape;
  int axis = 0;
  for (int entry = 0; entry < entries; ++entry) {
    const auto masked = [&](absl::string_view mask) {
      return ((static_cast<uint64_t>(in.option(mask)) >> entry) & 1) != 0;
    };
    if (masked("new_axis_mask")) {
      shape.push_back(1);
      continue;
    }
    if (axis == in.rank(0)) return in.Reject("more entries than the input has axes");
    const int64_t size = in.shape(0)[axis++];
    if (masked("shrink_axis_mask")) continue;
    const bool unit_stride = strides && entry < Rank(*strides) && (*strides)[entry] == 1;
    const bool whole = unit_stride && masked("begin_mask") && masked("end_mask");
    const bool counted = unit_stride && lengths && entry < Rank(*lengths);
    shape.push_back(counted ? std::max((*lengths)[entry], kUnknown) : (whole ? size : kUnknown));
  }
  return One(in.type(0), Concat({shape, DimSpan(in.shape(0)).subspan(axis)}));
}

Outputs StridedSlice(const Inputs& in) {
  absl::StatusOr<SliceSpec> spec = ReadSlice(in.graph(), in.op(), in.sizes());
  if (spec.ok()) return One(in.type(0), std::move(spec->result_shape));
  return absl::IsUnimplemented(spec.status()) ? RuntimeStridedSlice(in) : spec.status();
}

Outputs Pad(const Inputs& in) {
  const absl::StatusOr<Padding> padding = ReadPadding(in.graph(), in.op());
  if (!padding.ok()) return OnlyRank(in, padding.status());
  if (in.has(2) && (in.type(2) != in.type(0) || !MayEqual(ElementCount(in.shape(2)), 1))) {
    return in.Reject("the filler must be one ", Name(in.type(0)));
  }
  Dims shape = in.shape(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const int64_t widest = std::max(padding->before[axis], padding->after[axis]);
    // REFLECT, mode 0, leaves the edge itself out of the mirror image.
    const int64_t mirrored = shape[axis] - (in.option("mode") == 0 ? 1 : 0);
    if (in.op().code == OpCode::kMirrorPad && shape[axis] > 0 && widest > mirrored) {
      return in.Reject("axis ", axis, " is too short to mirror ", widest, " elements");
    }
    shape[axis] = Plus(shape[axis], padding->before[axis] + padding->after[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs Tile(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(1));
  if (Rank(shape) != in.rank(0)) return in.RejectShapes(0, 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = Times(shape[axis], in.shape(0)[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs BroadcastTo(const Inputs& in) {
  ASSIGN_OR_RETURN(const Dims wanted, in.SizeList(1));
  const std::optional<Dims> shape = Broadcast(in.shape(0), wanted);
  if (!shape || !Compatible(*shape, wanted)) {
    return in.Reject(ToString(in.shape(0)), " does not broadcast to ", ToString(wanted));
  }
  return One(in.type(0), *Unify(*shape, wanted));
}

Outputs Reverse(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  for (const int64_t axis : in.Values(1).value_or(Dims())) {
    RETURN_IF_ERROR(in.Axis(axis, in.rank(0)).status());
  }
  return LikeFirstInput(in);
}

}  // namespace

Rule MovementRule(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kTranspose:
      return {Transpose, 2};
    case kConcatenation:
      return {Concatenation, 1};
    case kPack:
      return {Pack, 1};
    case kUnpack:
      return {Unpack, 1};
    case kSplit:
      return {Split, 2};
    case kSplitV:
      return {SplitV, 3};
    case kSlice:
      return {Slice, 3};
    case kStridedSlice:
      return {StridedSlice, 4};
    case kMirrorPad:
    case kPad:
    case kPadv2:
      return {Pad, 2};
    case kTile:
      return {Tile, 2};
    case kBroadcastTo:
      return {BroadcastTo, 2};
    case kReverseV2:
      return {Reverse, 2};
    case kReverseSequence:
      return {LikeFirstInput, 2};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
