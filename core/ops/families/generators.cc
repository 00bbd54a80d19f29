// Ops that tell of a shape, or make a tensor from one or from a few numbers.

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/ir/names.h"
#include "core/ops/family.h"

namespace litefit::ops {
namespace {

Outputs ListShape(const Inputs& in) { return One(IndexType(in, opt::kOutType), {in.rank(0)}); }

Outputs RankShape(const Inputs& /*in*/) { return One(Type::kI32, {}); }

Outputs FillShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  RETURN_IF_ERROR(in.ExpectRank(1, 0));
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  return One(in.type(1), std::move(shape));
}

Outputs RangeShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  const Type type = in.type(0);
  for (int slot = 0; slot < 3; ++slot) RETURN_IF_ERROR(in.ExpectRank(slot, 0));
  const auto start = ReadNumbers(in.tensor(0));
  const auto limit = ReadNumbers(in.tensor(1));
  const auto delta = ReadNumbers(in.tensor(2));
  if (!start || !limit || !delta) return One(type, {kUnknown});
  double steps = (limit->front() - start->front()) / delta->front();
  if (type == Type::kF32) {
    // The kernel's rounding decides whether the last step counts.
    const auto span = static_cast<float>(limit->front()) - static_cast<float>(start->front());
    steps = span / static_cast<float>(delta->front());
  }
  if (!std::isfinite(steps) || steps < 0) return in.Reject("its steps never reach the limit");
  return One(type, {static_cast<int64_t>(std::min<double>(std::ceil(steps), kHuge))});
}

Outputs BroadcastArgsShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectOneType());
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  const auto [shorter, longer] = std::minmax(in.shape(0)[0], in.shape(1)[0]);
  return One(in.type(0), {shorter < 0 ? kUnknown : longer});
}

Outputs RandomShape(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  return One(Type::kF32, std::move(shape));
}

Outputs MultinomialShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 2));
  ASSIGN_OR_RETURN(const int64_t samples, in.Size(1));
  return One(in.OutputType(Type::kI64), {in.shape(0)[0], samples});
}

Outputs OneHotShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(0));
  if (in.type(2) != in.type(3)) return in.Reject("the on and off values differ in type");
  if (in.option(opt::kAxis) < -1) return in.Reject("the only negative axis is -1");
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option(opt::kAxis), in.rank(0) + 1));
  ASSIGN_OR_RETURN(const int64_t depth, in.Size(1));
  Dims shape = in.shape(0);
  shape.insert(shape.begin() + axis, depth);
  return One(in.type(2), std::move(shape));
}

Version OneHotVersion(const Operands& op) {
  return If(IsIndex(op.in(0)) && op.in(1).type == Type::kI32);
}

Support Always(const Node& /*node*/) { return Support::kExact; }

Reader List(Dims values) {
  return {[values = std::move(values)](int64_t index) -> Element {
    return static_cast<double>(values[index]);
  }};
}

bool HasOneElement(const Node& node, std::initializer_list<int> slots) {
  return std::ranges::all_of(slots, [&](int slot) {
    return node.input(slot) && ElementCount(node.input(slot).sizes()) == 1;
  });
}

Reader RankReader(const Node& node, int /*slot*/, const Sources& /*inputs*/) {
  return List({node.input(0).rank()});
}

Reader ShapeReader(const Node& node, int /*slot*/, const Sources& /*inputs*/) {
  return List(node.input(0).sizes());
}

Reader ZerosReader(const Node& /*node*/, int /*slot*/, const Sources& /*inputs*/) {
  return {[](int64_t /*index*/) -> Element { return 0.0; }};
}

std::optional<Dims> BroadcastArguments(const Node& node) {
  const std::optional<Dims> a = ReadDims(node.input(0).tensor());
  const std::optional<Dims> b = ReadDims(node.input(1).tensor());
  return a && b ? Broadcast(*a, *b) : std::nullopt;
}

Support BroadcastArgsSupport(const Node& node) {
  return BroadcastArguments(node) ? Support::kExact : Support::kNone;
}

Reader BroadcastArgsReader(const Node& node, int /*slot*/, const Sources& /*inputs*/) {
  return List(*BroadcastArguments(node));
}

Support FillSupport(const Node& node) {
  return HasOneElement(node, {1}) ? CopySupport(node) : Support::kNone;
}

Reader FillReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return BroadcastReader(inputs(node.input(1)), {}, node.output().sizes());
}

// The kernel adds the step again and again.
Support RangeSupport(const Node& node) {
  if (!HasOneElement(node, {0, 2})) return Support::kNone;
  return IsFloat(node.output().type()) ? Support::kRounding : Support::kExact;
}

Reader RangeReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Element start = inputs(node.input(0)).at(0);
  const Element step = inputs(node.input(2)).at(0);
  return {[=](int64_t index) {
    return start && step ? Finish(node, *start + static_cast<double>(index) * *step) : std::nullopt;
  }};
}

Support OneHotSupport(const Node& node) {
  const bool known =
      HasOneElement(node, {2, 3}) && NormalAxis(node.option(opt::kAxis), node.output().rank());
  return known ? Support::kExact : Support::kNone;
}

Reader OneHotReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const AroundAxis hot(node.output().sizes(),
                       *NormalAxis(node.option(opt::kAxis), node.output().rank()));
  const Reader& ids = inputs(node.input(0));
  const Reader& on = inputs(node.input(2));
  const Reader& off = inputs(node.input(3));
  return {[hot, &ids, &on, &off](int64_t index) -> Element {
            const Element id = ids.at(hot.Outer(index) * hot.inner + index % hot.inner);
            if (!id) return std::nullopt;
            return (*id == static_cast<double>(hot.Along(index)) ? on : off).at(0);
          },
          MoreWork(ids.work, std::max(on.work, off.work))};
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBroadcastArgs, .operands = 2, .shape = BroadcastArgsShape, .runs_at_start_up = true,
     .versions = {.i32 = 1, .i64 = 1}, .evaluator = {BroadcastArgsSupport, BroadcastArgsReader}},
    {.code = kFill, .operands = 2, .shape = FillShape, .sized_by = Slots(0), .type_slot = 1,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 2, .i8 = 3, .i16 = 3, .f16 = 4},
     .scales = Scales::kKept, .version_by_operands = NeedsIndices<0>,
     .evaluator = {FillSupport, FillReader}, .data = {Flow::kPicks, Slots(1)}},
    {.code = kMultinomial, .operands = 2, .shape = MultinomialShape, .sized_by = Slots(0)},
    {.code = kOneHot, .operands = 4, .shape = OneHotShape, .sized_by = Slots(1), .type_slot = 2,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 1},
     .scales = Scales::kKept, .version_by_operands = OneHotVersion,
     .evaluator = {OneHotSupport, OneHotReader}, .data = {Flow::kPicks, Slots(2, 3)}},
    {.code = kRandomStandardNormal, .shape = RandomShape, .sized_by = Slots(0)},
    {.code = kRandomUniform, .shape = RandomShape, .sized_by = Slots(0)},
    {.code = kRange, .operands = 3, .shape = RangeShape, .sized_by = Slots(0, 1, 2),
     .runs_at_start_up = true, .versions = {.f32 = 1, .i32 = 1, .i64 = 2},
     .evaluator = {RangeSupport, RangeReader}},
    {.code = kRank, .shape = RankShape, .type_slot = OpDef::kAnyOperands,
     .evaluator = {Always, RankReader}},
    {.code = kShape, .shape = ListShape, .type_slot = OpDef::kAnyOperands,
     .evaluator = {Always, ShapeReader}, .selects = true},
    {.code = kZerosLike, .shape = LikeFirstInput, .versions = {.f32 = 1, .i32 = 1, .i64 = 1},
     .evaluator = {Always, ZerosReader}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> GeneratorsOps() { return kDefs; }

}  // namespace litefit::ops
