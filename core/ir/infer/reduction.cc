// Ops that sum, pick or rank along axes.

#include <algorithm>

#include "core/ir/constant.h"
#include "core/ir/infer/rules.h"
#include "core/ir/op_traits.h"
#include "core/ir/operands.h"

namespace litefit::ir::infer {
namespace {

Outputs Reduce(const Inputs& in) {
  const bool keep = in.option("keep_dims") != 0;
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

Outputs ArgExtreme(const Inputs& in) {
  ASSIGN_OR_RETURN(const int axis, in.ConstantAxis(1, in.rank(0)));
  Dims shape = in.shape(0);
  shape.erase(shape.begin() + axis);
  return One(IndexType(in, "output_type"), std::move(shape));
}

Outputs TopK(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t k, in.Size(1));
  Dims shape = in.shape(0);
  if (shape.empty() || (shape.back() >= 0 && k > shape.back())) {
    return in.Reject("the last axis of ", ToString(shape), " is shorter than k");
  }
  shape.back() = k;
  return InferredOutputs{{in.type(0), shape}, {in.OutputType(Type::kI32, 1), shape}};
}

Outputs Cumsum(const Inputs& in) {
  if (in.Values(1)) RETURN_IF_ERROR(in.ConstantAxis(1, in.rank(0)).status());
  return LikeFirstInput(in);
}

Outputs SegmentSum(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(1, 1));
  Dims shape = in.shape(0);
  if (shape.empty() || !MayEqual(shape[0], in.shape(1)[0])) return in.RejectShapes(0, 1);
  const std::optional<std::vector<int64_t>> ids = ReadInts(in.tensor(1));
  shape[0] = ids && !ids->empty() ? Plus(ids->back(), 1) : kUnknown;
  return One(in.type(0), std::move(shape));
}

Outputs UnsortedSegments(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t segments, in.Size(2));
  const DimSpan data = in.shape(0);
  if (!Compatible(data.subspan(0, in.rank(1)), in.shape(1))) return in.RejectShapes(0, 1);
  return One(in.type(0), Concat({{segments}, data.subspan(in.rank(1))}));
}

Outputs NonMaxSuppression(const Inputs& in) {
  ASSIGN_OR_RETURN(const int64_t most, in.Size(2));
  InferredOutputs outputs = {{Type::kI32, {most}}};
  if (in.op().code == OpCode::kNonMaxSuppressionV5) outputs.push_back({Type::kF32, {most}});
  outputs.push_back({Type::kI32, {}});
  return outputs;
}

}  // namespace

Rule ReductionRule(OpCode code) {
  if (IsReduction(code)) return {Reduce, 2};
  using enum OpCode;
  switch (code) {
    case kArgMax:
    case kArgMin:
      return {ArgExtreme, 2};
    case kTopkV2:
      return {TopK, 2};
    case kCumsum:
      return {Cumsum, 2};
    case kSegmentSum:
      return {SegmentSum, 2};
    case kUnsortedSegmentMax:
    case kUnsortedSegmentMin:
    case kUnsortedSegmentProd:
    case kUnsortedSegmentSum:
      return {UnsortedSegments, 3};
    case kNonMaxSuppressionV4:
    case kNonMaxSuppressionV5:
      return {NonMaxSuppression, 5};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
