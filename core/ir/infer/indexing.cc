// Ops that read, write or find elements by index.

#include "core/ir/infer/rules.h"

namespace litefit::ir::infer {
namespace {

Outputs Gather(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(1));
  const DimSpan data = in.shape(0);
  const DimSpan indices = in.shape(1);
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option("axis"), Rank(data)));
  int64_t batch_dims = in.option("batch_dims");
  if (batch_dims < 0) batch_dims += Rank(indices);
  if (batch_dims < 0 || batch_dims > axis || batch_dims > Rank(indices)) {
    return in.Reject("batch_dims is out of range");
  }
  const std::optional<Dims> batch = Unify(data.first(batch_dims), indices.first(batch_dims));
  if (!batch) return in.RejectShapes(0, 1);
  return One(in.type(0), Concat({*batch, data.subspan(batch_dims, axis - batch_dims),
                                 indices.subspan(batch_dims), data.subspan(axis + 1)}));
}

Outputs GatherNd(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(1));
  const DimSpan data = in.shape(0);
  const DimSpan indices = in.shape(1);
  if (data.empty() || indices.empty() || indices.back() > Rank(data)) return in.RejectShapes(0, 1);
  if (indices.back() < 0) return in.Undecided("the rank depends on a dynamic size");
  return One(in.type(0), Concat({indices.first(indices.size() - 1), data.subspan(indices.back())}));
}

Outputs EmbeddingLookup(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  if (in.rank(1) < 2) return in.Reject("the table must have rank 2 or more");
  // A quantised table may be dequantised on the way.
  const Type type = in.OutputType(in.tensor(1).quantization ? Type::kF32 : in.type(1));
  return One(type, Concat({in.shape(0), DimSpan(in.shape(1)).subspan(1)}));
}

Outputs OneHot(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(0));
  if (in.type(2) != in.type(3)) return in.Reject("the on and off values differ in type");
  if (in.option("axis") < -1) return in.Reject("the only negative axis is -1");
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option("axis"), in.rank(0) + 1));
  ASSIGN_OR_RETURN(const int64_t depth, in.Size(1));
  Dims shape = in.shape(0);
  shape.insert(shape.begin() + axis, depth);
  return One(in.type(2), std::move(shape));
}

Outputs ScatterNd(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(2));
  return One(in.type(1), std::move(shape));
}

Outputs SparseToDense(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(1));
  return One(in.type(2), std::move(shape));
}

Outputs DynamicUpdateSlice(const Inputs& in) {
  if (in.type(0) != in.type(1)) return in.Reject("the update is of another type");
  if (in.rank(0) != in.rank(1)) return in.RejectShapes(0, 1);
  if (!Compatible(in.shape(2), {in.rank(0)})) return in.RejectShapes(0, 2);
  for (int axis = 0; axis < in.rank(0); ++axis) {
    const int64_t size = in.shape(0)[axis];
    if (size >= 0 && in.shape(1)[axis] > size) return in.RejectShapes(0, 1);
  }
  return LikeFirstInput(in);
}

Outputs Where(const Inputs& in) { return One(Type::kI64, {kUnknown, in.rank(0)}); }

Outputs Unique(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  return InferredOutputs{{in.type(0), {kUnknown}}, {in.OutputType(Type::kI32, 1), in.shape(0)}};
}

Outputs HashtableFind(const Inputs& in) { return One(in.type(2), in.shape(1)); }

}  // namespace

Rule IndexingRule(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kGather:
      return {Gather, 2};
    case kGatherNd:
      return {GatherNd, 2};
    case kEmbeddingLookup:
      return {EmbeddingLookup, 2};
    case kOneHot:
      return {OneHot, 4};
    case kScatterNd:
      return {ScatterNd, 3};
    case kSparseToDense:
      return {SparseToDense, 4};
    case kDynamicUpdateSlice:
      return {DynamicUpdateSlice, 3};
    case kWhere:
      return {Where, 1};
    case kUnique:
      return {Unique, 1};
    case kHashtableFind:
      return {HashtableFind, 3};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
