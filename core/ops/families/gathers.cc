// Ops that move data by indices which are themselves a tensor.

#include <algorithm>
#include <utility>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

Outputs GatherShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(1));
  const DimSpan data = in.shape(0);
  const DimSpan indices = in.shape(1);
  ASSIGN_OR_RETURN(const int axis, in.Axis(in.option(opt::kAxis), Rank(data)));
  int64_t batch_dims = in.option(opt::kBatchDims);
  if (batch_dims < 0) batch_dims += Rank(indices);
  if (batch_dims < 0 || batch_dims > axis || batch_dims > Rank(indices)) {
    return in.Reject("batch_dims is out of range");
  }
  const std::optional<Dims> batch = Unify(data.first(batch_dims), indices.first(batch_dims));
  if (!batch) return in.RejectShapes(0, 1);
  return One(in.type(0), Concat({*batch, data.subspan(batch_dims, axis - batch_dims),
                                 indices.subspan(batch_dims), data.subspan(axis + 1)}));
}

Outputs GatherNdShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectIntegers(1));
  const DimSpan data = in.shape(0);
  const DimSpan indices = in.shape(1);
  if (data.empty() || indices.empty() || indices.back() > Rank(data)) return in.RejectShapes(0, 1);
  if (indices.back() < 0) return in.Undecided("the rank depends on a dynamic size");
  return One(in.type(0), Concat({indices.first(indices.size() - 1), data.subspan(indices.back())}));
}

Outputs EmbeddingLookupShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  if (in.rank(1) < 2) return in.Reject("the table must have rank 2 or more");
  // A quantised table may be dequantised on the way.
  const Type type = in.OutputType(in.tensor(1).quantization ? Type::kF32 : in.type(1));
  return One(type, Concat({in.shape(0), DimSpan(in.shape(1)).subspan(1)}));
}

Outputs ScatterNdShape(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(2));
  return One(in.type(1), std::move(shape));
}

Outputs SparseToDenseShape(const Inputs& in) {
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(1));
  return One(in.type(2), std::move(shape));
}

Outputs WhereShape(const Inputs& in) { return One(Type::kI64, {kUnknown, in.rank(0)}); }

Outputs UniqueShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 1));
  return InferredOutputs{{in.type(0), {kUnknown}}, {in.OutputType(Type::kI32, 1), in.shape(0)}};
}

Outputs HashtableFindShape(const Inputs& in) { return One(in.type(2), in.shape(1)); }

Version GatherVersion(const Operands& op) {
  if (op.in(1).type == Type::kI16) return 6;
  return If(IsIndex(op.in(1)), op.option(opt::kBatchDims) != 0 ? 5 : 1);
}

Version GatherNdVersion(const Operands& op) {
  return op.in(1).type == Type::kI16 ? 4 : If(IsIndex(op.in(1)));
}

Version EmbeddingLookupVersion(const Operands& op) {
  if (op.in(0).type != Type::kI32) return std::nullopt;
  const Tensor& table = op.in(1);
  if (op.out().type == table.type) return If(!HasScalePerChannel(table));
  if (op.out().type != Type::kF32 || !table.quantization || table.quantization->opaque) {
    return std::nullopt;
  }
  // The kernel reads the bytes as signed and knows of no zero point.
  const bool symmetric =
      std::ranges::all_of(table.quantization->zero_points, [](int64_t zero) { return zero == 0; });
  if (!symmetric || table.type == Type::kU8) return std::nullopt;
  return HasScalePerChannel(table) ? If(table.quantization->axis == 0, 4) : 1;
}

std::optional<int64_t> IndexBelow(Element index, int64_t extent) {
  if (!index || *index < 0 || *index >= static_cast<double>(extent)) return std::nullopt;
  return static_cast<int64_t>(*index);
}

int64_t Work(const Reader& table, const Reader& indices, int64_t coordinates) {
  return MoreWork(table.work, Times(indices.work, coordinates));
}

Reader Rows(Value table, Value indices, int axis, int batch_dims, const Sources& inputs) {
  const DimSpan shape = table.sizes();
  const AroundAxis from(shape, axis);
  const int64_t picks = ElementCount(DimSpan(indices.sizes()).subspan(batch_dims));
  const int64_t outer_per_batch = ElementCount(shape.subspan(batch_dims, axis - batch_dims));
  const Reader& data = inputs(table);
  const Reader& ids = inputs(indices);
  return {[=, &data, &ids](int64_t index) -> Element {
            const int64_t outer = index / from.inner / picks;
            const int64_t pick = outer / outer_per_batch * picks + index / from.inner % picks;
            const std::optional<int64_t> row = IndexBelow(ids.at(pick), from.extent);
            return row ? data.at(from.Index(outer, *row, index % from.inner)) : std::nullopt;
          },
          Work(data, ids, 1)};
}

Reader GatherReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const int axis = *NormalAxis(node.option(opt::kAxis), node.input(0).rank());
  const int64_t count = node.option(opt::kBatchDims);
  const auto batch_dims = static_cast<int>(count < 0 ? count + node.input(1).rank() : count);
  return Rows(node.input(0), node.input(1), axis, batch_dims, inputs);
}

Reader GatherNdReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Dims& shape = node.input(0).sizes();
  const int64_t depth = node.input(1).sizes().back();
  const int64_t inner = ElementCount(DimSpan(shape).subspan(depth));
  const Reader& data = inputs(node.input(0));
  const Reader& ids = inputs(node.input(1));
  return {[=, &data, &ids](int64_t index) -> Element {
            int64_t row = 0;
            for (int axis = 0; axis < depth; ++axis) {
              const auto at = IndexBelow(ids.at(index / inner * depth + axis), shape[axis]);
              if (!at) return std::nullopt;
              row = row * shape[axis] + *at;
            }
            return data.at(row * inner + index % inner);
          },
          Work(data, ids, depth)};
}

bool Dequantizes(const Node& lookup) { return lookup.input(1).type() != lookup.output().type(); }

bool HasKnownScales(const Node& lookup) {
  const Tensor& table = lookup.input(1).tensor();
  if (table.type != Type::kI8 || !table.quantization || table.quantization->opaque) return false;
  return table.quantization->per_tensor() ||
         (table.quantization->axis == 0 &&
          std::ssize(table.quantization->scales) == table.stored_shape.front());
}

Support LookupSupport(const Node& node) {
  if (!Dequantizes(node)) return CopySupport(node);
  return HasKnownScales(node) ? Support::kExact : Support::kNone;
}

Reader EmbeddingLookupReader(const Node& node, int /*slot*/, const Sources& inputs) {
  Reader rows = Rows(node.input(1), node.input(0), 0, 0, inputs);
  if (!Dequantizes(node)) return rows;
  const Reader& ids = inputs(node.input(0));
  const int64_t inner = AroundAxis(node.input(1).sizes(), 0).inner;
  const int64_t work = MoreWork(rows.work, ids.work);
  return {[&ids, inner, rows = std::move(rows),
           quantization = node.input(1).tensor().quantization](int64_t index) -> Element {
            const Element stored = rows.at(index);
            if (!stored) return std::nullopt;
            const auto row =
                static_cast<size_t>(quantization->per_tensor() ? 0 : *ids.at(index / inner));
            return Represent(Type::kF32, *stored * quantization->scales[row]);
          },
          work};
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kEmbeddingLookup, .operands = 2, .shape = EmbeddingLookupShape, .type_slot = 1,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .version_by_operands = EmbeddingLookupVersion,
     .evaluator = {LookupSupport, EmbeddingLookupReader},
     .data = {Flow::kPicks, Slots(1)}, .selects = true},
    {.code = kGather, .operands = 2, .shape = GatherShape, .runs_at_start_up = true,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 3, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .version_by_operands = GatherVersion,
     .evaluator = {CopySupport, GatherReader}, .data = {Flow::kMoves}, .selects = true},
    {.code = kGatherNd, .operands = 2, .shape = GatherNdShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 5, .u8 = 1, .i8 = 1, .i16 = 3},
     .scales = Scales::kKept, .version_by_operands = GatherNdVersion,
     .evaluator = {CopySupport, GatherNdReader}, .data = {Flow::kMoves}, .selects = true},
    {.code = kHashtableFind, .operands = 3, .shape = HashtableFindShape},
    {.code = kScatterNd, .operands = 3, .shape = ScatterNdShape, .sized_by = Slots(2),
     .type_slot = 1, .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .boolean = 1, .u8 = 1, .i8 = 1},
     .scales = Scales::kKept},
    {.code = kSparseToDense, .operands = 4, .shape = SparseToDenseShape, .sized_by = Slots(1)},
    {.code = kUnique, .shape = UniqueShape},
    {.code = kWhere, .shape = WhereShape, .sized_by = Slots(0),
     .versions = {.f32 = 2, .i32 = 2, .i64 = 2, .boolean = 1, .u8 = 2, .i8 = 2}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> GathersOps() { return kDefs; }

}  // namespace litefit::ops
