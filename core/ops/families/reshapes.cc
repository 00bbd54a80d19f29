// Ops that give the same elements another shape.

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

// Works out the one size that `shape` may leave open, as -1.
Outputs ReshapeTo(const Inputs& in, Dims shape) {
  const auto reject = [&] {
    return in.Reject(ToString(in.shape(0)), " cannot become ", ToString(shape));
  };
  if (UnknownDims(shape) > 1 || std::ranges::any_of(shape, [](int64_t d) { return d < -1; })) {
    return reject();
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    // The kernel leaves axes of size 0 out of both products.
    const auto product = [](DimSpan dims, int64_t skipped) {
      int64_t count = 1;
      for (const int64_t dim : dims) count = dim == 0 || dim == skipped ? count : Times(count, dim);
      return count;
    };
    const bool has_zero = std::ranges::count(shape, 0) > 0;
    const int64_t count = has_zero ? product(in.shape(0), 0) : ElementCount(in.shape(0));
    if (count >= 0) *open = count / product(shape, -1);
  }
  if (!MayEqual(ElementCount(shape), ElementCount(in.shape(0)))) return reject();
  return One(in.type(0), std::move(shape));
}

Outputs ReshapeShape(const Inputs& in) {
  // The kernel turns to the option unless the second input is a list of int32.
  if (in.count() != 2 || !in.has(1) || in.rank(1) != 1 || in.type(1) != Type::kI32) {
    const absl::Span<const int64_t> option = in.option(opt::kNewShape);
    // Old converters wrote a scalar's shape as [0].
    const bool scalar = option.size() == 1 && option[0] == 0;
    return ReshapeTo(in, scalar ? Dims() : Dims(option.begin(), option.end()));
  }
  if (std::optional<Dims> shape = in.Values(1)) return ReshapeTo(in, *std::move(shape));
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(1));
  return One(in.type(0), std::move(shape));
}

Outputs SqueezeShape(const Inputs& in) {
  const Dims& input = in.shape(0);
  const absl::Span<const int64_t> axes = in.option(opt::kSqueezeDims);
  if (axes.empty() && !IsStatic(input)) return in.Undecided("the rank depends on a dynamic size");
  std::vector<bool> dropped(input.size());
  for (const int64_t given : axes) {
    ASSIGN_OR_RETURN(const int axis, in.Axis(given, in.rank(0)));
    if (!MayEqual(input[axis], 1)) {
      return in.Reject("axis ", axis, " of ", ToString(input), " is not of size 1");
    }
    dropped[axis] = true;
  }
  Dims shape;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    if (axes.empty() ? input[axis] != 1 : !dropped[axis]) shape.push_back(input[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs ExpandDimsShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int axis, in.ConstantAxis(1, in.rank(0) + 1));
  Dims shape = in.shape(0);
  shape.insert(shape.begin() + axis, 1);
  return One(in.type(0), std::move(shape));
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kExpandDims, .family = Family::kReshape, .operands = 2, .shape = ExpandDimsShape,
     .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 1, .i16 = 1, .f16 = 1},
     .scales = Scales::kKept, .version_by_operands = NeedsIndices<1>,
     .evaluator = {CopySupport, FirstInputReader}, .data = {Flow::kMoves}},
    {.code = kReshape, .family = Family::kReshape, .shape = ReshapeShape, .sized_by = Slots(1),
     .runs_at_start_up = true,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 1, .i16 = 1, .f16 = 1},
     .scales = Scales::kKept, .evaluator = {CopySupport, FirstInputReader}, .data = {Flow::kMoves}},
    {.code = kSqueeze, .family = Family::kReshape, .shape = SqueezeShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 1, .i16 = 1, .f16 = 1},
     .scales = Scales::kKept, .max_rank = 8, .evaluator = {CopySupport, FirstInputReader},
     .data = {Flow::kMoves}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ReshapesOps() { return kDefs; }

}  // namespace litefit::ops
