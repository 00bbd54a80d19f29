#include "core/rewrites/gather/normal_form.h"

#include <algorithm>

#include "absl/algorithm/container.h"

namespace litefit::rewrites {
namespace {

absl::Status NeedsStaticShape() {
  return DeclineAloud("it needs a size that is dynamic; --input-shape or --pin-shapes fixes that");
}

// The sizes that a batched gather's result has ahead of its inner axes.
struct Batches {
  explicit Batches(const Gather& gather)
      : count(gather.batch_size()),
        between(ElementCount(
            gather.indexed().subspan(gather.batch_dims, gather.axis - gather.batch_dims))),
        indices_each(ElementCount(DimSpan(gather.indices.shape()).subspan(gather.batch_dims))) {}

  int64_t count;
  // The axes between the batch and the gathered one.
  int64_t between;
  int64_t indices_each;
};

Value Numbers(DimSpan shape, absl::Span<const int64_t> values, Type type, Builder& b) {
  if (type == Type::kI32) return b.Ints(shape, values);
  return b.Constant(MakeInts(type, shape, values));
}

//   SUM(coordinates[N,k] * strides[1,k])
Value CombineCoordinates(const Gather& gather, Value coordinates, Builder& b) {
  if (!IsStatic(gather.indexed().subspan(1))) return b.Fail(NeedsStaticShape());
  // Float operands broadcast rightly everywhere only under a leading 1.
  const int rank = coordinates.type() == Type::kI32 ? 2 : 3;
  const Dims shape = WithRank({ElementCount(gather.picked()), gather.depth}, rank);
  const Value strides =
      Numbers(WithRank({gather.depth}, rank), ir::Strides(gather.indexed()), coordinates.type(), b);
  const Value terms = b.Emit(b.Reshape(coordinates, shape) * strides);
  return b.Reduce(kSum, terms, {rank - 1}, /*keep_dims=*/rank > 2);
}

//   ids[1,B,1,N] + first_rows[1,B,O,1]
Value AddBatchOffsets(const Gather& gather, Value ids, Builder& b) {
  if (gather.row_count() == kUnknown) return b.Fail(NeedsStaticShape());
  const Batches batches(gather);
  const int64_t blocks = ir::Times(batches.count, batches.between);
  if (!b.Reserve(blocks * int64_t{sizeof(int64_t)}).ok()) return {};
  std::vector<int64_t> first_rows(blocks);
  for (int64_t block = 0; block < blocks; ++block) {
    first_rows[block] = block * gather.indexed().back();
  }
  return b.Emit(kAdd, {b.Reshape(ids, {1, batches.count, 1, batches.indices_each}),
                       Numbers({1, batches.count, batches.between, 1}, first_rows, ids.type(), b)});
}

}  // namespace

Value RowNumbers(const Gather& gather, Builder& b, Type arithmetic) {
  if (gather.indices.is_constant()) {
    if (IsNormal(gather)) return gather.indices;
    const absl::StatusOr<std::vector<int64_t>> rows = ConstantRows(gather, b);
    return rows.ok() ? b.Ints(*rows) : b.Fail(rows.status());
  }
  Value rows = b.Cast(gather.indices, arithmetic);
  if (gather.depth > 1) rows = CombineCoordinates(gather, rows, b);
  if (gather.is_batched()) rows = AddBatchOffsets(gather, rows, b);
  return b.Cast(b.Flatten(rows), Type::kI32);
}

bool IsNormal(const Gather& gather) {
  return gather.node.code() == kGather && gather.node.option(opt::kBatchDims) == 0 &&
         gather.indices.rank() == 1 && gather.indices.type() == Type::kI32 &&
         gather.table.rank() <= kGpuRank;
}

absl::StatusOr<Gather> ReadGather(const Node& node) {
  const Gather gather = Gather::Of(node);
  if (gather.table.type() != gather.result.type()) return Decline("it dequantises its rows");
  if (!SameQuantization(gather.table, gather.result)) {
    return Decline("its table and its result have different scales");
  }
  if (gather.depth < 1) return Decline("its indices have no coordinates");
  if (gather.result.element_count() == 0 || gather.table.element_count() == 0) {
    return Decline("it is empty");
  }
  if (gather.table.element_count() == kHuge) return Decline("its table is absurdly large");
  return gather;
}

absl::StatusOr<Gather> ReadNormalGather(const Node& node) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  if (!IsNormal(gather)) return Decline("its indices are to be flattened first");
  return gather;
}

absl::StatusOr<std::vector<int64_t>> ConstantRows(const Gather& gather, Builder& b) {
  const std::optional<std::vector<int64_t>> ids = ReadInts(gather.indices.tensor());
  if (!ids) return Decline("the indices are not constant");
  if (!IsStatic(gather.indexed().subspan(1)) ||
      (gather.is_batched() && gather.row_count() == kUnknown)) {
    return NeedsStaticShape();
  }
  const DimSpan sizes = gather.indexed().last(gather.depth);
  std::vector<int64_t> rows(ids->size() / gather.depth, 0);
  for (auto id = ids->begin(); int64_t& row : rows) {
    for (const int64_t size : sizes) {
      if (*id < 0 || *id >= (size == kUnknown ? INT32_MAX : size))
        return Decline("an index is out of range");
      row = std::min(ir::Times(row, size) + *id++, kHuge);
    }
  }
  if (!gather.is_batched()) return rows;

  const Batches batches(gather);
  const int64_t count = ir::Times(std::ssize(rows), batches.between);
  RETURN_IF_ERROR(b.Reserve(count * int64_t{sizeof(int64_t)}));
  std::vector<int64_t> all(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t block = i / batches.indices_each;
    const int64_t first = block / batches.between * batches.indices_each;
    all[i] = block * sizes[0] + rows[first + i % batches.indices_each];
  }
  return all;
}

Lookup Normalize(const Gather& gather, Builder& b, Type arithmetic) {
  const Value rows = RowNumbers(gather, b, arithmetic);
  Dims shape = ir::Concat({gather.outer(), {gather.row_count()}, gather.inner()});
  int axis = ir::Rank(gather.outer());
  if (ir::Rank(shape) > kGpuRank) {
    shape = {1, ElementCount(gather.outer()), gather.row_count(), ElementCount(gather.inner())};
    axis = kLiftedAxis;
  }
  return {Regroup(gather.table, shape, b), rows, axis};
}

Dims LiftedShape(const Lookup& lookup) {
  const DimSpan shape = lookup.table.shape();
  if (lookup.axis >= ir::Rank(shape)) return {1, 1, 1, 1};  // The builder has failed.
  return ir::AroundAxis(shape, lookup.axis);
}

Value GatherLike(const Gather& gather, const Lookup& lookup, Builder& b) {
  const Values inputs = {lookup.table, lookup.rows};
  const Attributes attributes = {opt::kAxis(lookup.axis)};
  // A GATHER that is rebuilt may keep a type, such as float16, that only newer kernels take.
  const Value rows = gather.node.code() == kGather
                         ? b.Rebuild(gather.node, inputs, attributes)
                         : b.EmitAs(gather.result.tensor(), kGather, inputs, attributes);
  return Regroup(rows, gather.result.shape(), b);
}

Value Regroup(Value x, DimSpan shape, Builder& b) {
  if (DimSpan(x.shape()) == shape) return x;
  if (UnknownDims(shape) <= 1) return b.Reshape(x, shape);
  return b.Fail(
      DeclineAloud("two dimensions are dynamic; --input-shape or --pin-shapes fixes them"));
}

bool IsDenied(OpCode code, const Request& request) {
  return absl::c_linear_search(request.settings.denied_ops, code);
}

}  // namespace litefit::rewrites
