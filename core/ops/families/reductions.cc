// Ops that sum, pick or rank along axes.

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ir/names.h"
#include "core/ops/family.h"
#include "core/ops/parameters.h"

namespace litefit::ops {
namespace {

Outputs ReduceShape(const Inputs& in) {
  const bool keep = in.option(opt::kKeepDims);
  const absl::StatusOr<std::vector<bool>> reduced = ReadReducedAxes(in.graph(), in.op());
  if (!reduced.ok()) {
    if (!keep || !absl::IsUnimplemented(reduced.status())) return reduced.status();
    return One(in.type(0), Dims(in.rank(0), kUnknown));
  }
  Dims shape;
  for (size_t axis = 0; axis < reduced->size(); ++axis) {
    if (keep || !(*reduced)[axis]) shape.push_back((*reduced)[axis] ? 1 : in.shape(0)[axis]);
  }
  return One(in.type(0), std::move(shape));
}

Outputs ArgExtremeShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int axis, in.ConstantAxis(1, in.rank(0)));
  Dims shape = in.shape(0);
  shape.erase(shape.begin() + axis);
  return One(IndexType(in, opt::kOutputType), std::move(shape));
}

Outputs TopKShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t k, in.Size(1));
  Dims shape = in.shape(0);
  if (shape.empty() || (shape.back() >= 0 && k > shape.back())) {
    return in.Reject("the last axis of ", ToString(shape), " is shorter than k");
  }
  shape.back() = k;
  return InferredOutputs{{in.type(0), shape}, {in.OutputType(Type::kI32, 1), shape}};
}

Outputs CumsumShape(const Inputs& in) {
  if (in.Values(1)) RETURN_IF_ERROR(in.ConstantAxis(1, in.rank(0)).status());
  return LikeFirstInput(in);
}

Outputs SegmentSumShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  Dims shape = in.shape(0);
  if (shape.empty() || !MayEqual(shape[0], in.shape(1)[0])) return in.RejectShapes(0, 1);
  const std::optional<std::vector<int64_t>> ids = ReadInts(in.tensor(1));
  shape[0] = ids && !ids->empty() ? Plus(ids->back(), 1) : kUnknown;
  return One(in.type(0), std::move(shape));
}

Outputs UnsortedSegmentsShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t segments, in.Size(2));
  const DimSpan data = in.shape(0);
  if (!Compatible(data.subspan(0, in.rank(1)), in.shape(1))) return in.RejectShapes(0, 1);
  return One(in.type(0), Concat({{segments}, data.subspan(in.rank(1))}));
}

Outputs NonMaxSuppressionShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t most, in.Size(2));
  InferredOutputs outputs = {{Type::kI32, {most}}};
  if (in.op().code == kNonMaxSuppressionV5) outputs.push_back({Type::kF32, {most}});
  outputs.push_back({Type::kI32, {}});
  return outputs;
}

Version ArgExtremeVersion(const Operands& op) { return If(IsIndex(op.in(1)) && IsIndex(op.out())); }

Support PickSupport(const Node& node) {
  return ReadReducedAxes(node).ok() ? ScaleSupport(node) : Support::kNone;
}

Support TotalSupport(const Node& node) { return std::min(PickSupport(node), SumSupport(node)); }

Support CumsumSupport(const Node& node) {
  const absl::StatusOr<std::vector<bool>> axes = ReadReducedAxes(node);
  return axes.ok() && std::ranges::count(*axes, true) == 1 ? SumSupport(node) : Support::kNone;
}

double Combine(OpCode code, double total, double next) {
  switch (code) {
    case kReduceProd:
      return total * next;
    case kArgMax:
    case kReduceAny:
    case kReduceMax:
      return std::max(total, next);
    case kArgMin:
    case kReduceAll:
    case kReduceMin:
      return std::min(total, next);
    default:
      return total + next;
  }
}

Reader ReduceReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const Dims& shape = node.input(0).sizes();
  const std::vector<bool> reduced = *ReadReducedAxes(node);
  Dims kept = shape;
  Dims window = shape;
  for (size_t axis = 0; axis < shape.size(); ++axis) (reduced[axis] ? kept : window)[axis] = 1;
  const int64_t count = ElementCount(window);
  const bool gives_place = !IsReduction(node.code());
  return {[=, &source, strides = ir::Strides(shape)](int64_t index) -> Element {
            const auto offset = [&](int axis, int64_t at) { return at * strides[axis]; };
            const int64_t base = MapIndex(kept, index, offset);
            Element total;
            int64_t place = 0;
            for (int64_t i = 0; i < count; ++i) {
              const Element next = source.at(base + MapIndex(window, i, offset));
              if (!next) return std::nullopt;
              const double combined = total ? Combine(node.code(), *total, *next) : *next;
              if (combined != total) place = i;
              total = combined;
            }
            if (!total) return std::nullopt;
            if (gives_place) return static_cast<double>(place);
            return Finish(node,
                          node.code() == kMean ? *total / static_cast<double>(count) : *total);
          },
          Times(source.work, count)};
}

Reader CumsumReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& source = inputs(node.input(0));
  const std::vector<bool> axes = *ReadReducedAxes(node);
  const AroundAxis line(node.input(0).sizes(),
                        static_cast<int>(std::find(axes.begin(), axes.end(), true) - axes.begin()));
  const int64_t own = node.option(opt::kExclusive) ? 0 : 1;
  const bool reverse = node.option(opt::kReverse);
  return {[=, &source](int64_t index) {
            const int64_t at = line.Along(index);
            const Element total =
                Sum(reverse ? at + 1 - own : 0, reverse ? line.extent : at + own, [&](int64_t i) {
                  return source.at(line.Index(line.Outer(index), i, index % line.inner));
                });
            return total ? Finish(node, *total) : total;
          },
          Times(source.work, line.extent)};
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kArgMax, .operands = 2, .shape = ArgExtremeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .boolean = 3, .u8 = 1, .i8 = 2},
     .version_by_operands = ArgExtremeVersion, .evaluator = {PickSupport, ReduceReader}},
    {.code = kArgMin, .operands = 2, .shape = ArgExtremeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .boolean = 3, .u8 = 1, .i8 = 2},
     .version_by_operands = ArgExtremeVersion, .evaluator = {PickSupport, ReduceReader}},
    {.code = kCumsum, .operands = 2, .shape = CumsumShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1}, .version_by_operands = NeedsInt32<1>,
     .evaluator = {CumsumSupport, CumsumReader}},
    {.code = kMean, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kNeeded, .version_by_operands = NeedsInt32<1>,
     .evaluator = {TotalSupport, ReduceReader}, .data = {Flow::kAverages}},
    {.code = kNonMaxSuppressionV4, .operands = 5, .shape = NonMaxSuppressionShape,
     .sized_by = Slots(2)},
    {.code = kNonMaxSuppressionV5, .operands = 5, .shape = NonMaxSuppressionShape,
     .sized_by = Slots(2)},
    {.code = kReduceAll, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.boolean = 1}, .version_by_operands = NeedsInt32<1>,
     .evaluator = {PickSupport, ReduceReader}},
    {.code = kReduceAny, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.boolean = 1}, .version_by_operands = NeedsInt32<1>,
     .evaluator = {PickSupport, ReduceReader}},
    {.code = kReduceMax, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .version_by_operands = NeedsInt32<1>,
     .evaluator = {PickSupport, ReduceReader}, .data = {Flow::kPicks}},
    {.code = kReduceMin, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .version_by_operands = NeedsInt32<1>,
     .evaluator = {PickSupport, ReduceReader}, .data = {Flow::kPicks}},
    {.code = kReduceProd, .family = Family::kReduction, .shape = ReduceShape, .sized_by = Slots(1),
     .runs_at_start_up = true, .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .i8 = 2, .i16 = 2},
     .scales = Scales::kNeeded, .version_by_operands = NeedsInt32<1>,
     .evaluator = {TotalSupport, ReduceReader}},
    {.code = kSegmentSum, .operands = 2, .shape = SegmentSumShape, .sized_by = Slots(0, 1)},
    {.code = kSum, .family = Family::kReduction, .shape = ReduceShape,
     .sized_by = Slots(1), .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 2},
     .scales = Scales::kNeeded, .version_by_operands = NeedsInt32<1>,
     .evaluator = {TotalSupport, ReduceReader}},
    {.code = kTopkV2, .operands = 2, .shape = TopKShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .version_by_operands = NeedsInt32<1>, .data = {Flow::kPicks}},
    {.code = kUnsortedSegmentMax, .operands = 3, .shape = UnsortedSegmentsShape,
     .sized_by = Slots(1, 2)},
    {.code = kUnsortedSegmentMin, .operands = 3, .shape = UnsortedSegmentsShape,
     .sized_by = Slots(1, 2)},
    {.code = kUnsortedSegmentProd, .operands = 3, .shape = UnsortedSegmentsShape,
     .sized_by = Slots(1, 2)},
    {.code = kUnsortedSegmentSum, .operands = 3, .shape = UnsortedSegmentsShape,
     .sized_by = Slots(1, 2)},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ReductionsOps() { return kDefs; }

}  // namespace litefit::ops
