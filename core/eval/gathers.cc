// Ops that move data by indices which are themselves a tensor.

#include "core/eval/families.h"

namespace litefit::eval {
namespace {

using enum ir::OpCode;
using ir::Dims;
using ir::DimSpan;
using ir::Node;
using ir::Value;

std::optional<int64_t> IndexBelow(Element index, int64_t extent) {
  if (!index || *index < 0 || *index >= static_cast<double>(extent)) return std::nullopt;
  return static_cast<int64_t>(*index);
}

int64_t Work(const Reader& table, const Reader& indices, int64_t coordinates) {
  return MoreWork(table.work, ir::Times(indices.work, coordinates));
}

Reader Gather(Value table, Value indices, int axis, int batch_dims, const Inputs& inputs) {
  const DimSpan shape = SizesOf(table);
  const AroundAxis from(shape, axis);
  const int64_t picks = ir::ElementCount(DimSpan(SizesOf(indices)).subspan(batch_dims));
  const int64_t outer_per_batch = ir::ElementCount(shape.subspan(batch_dims, axis - batch_dims));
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

Reader GatherNd(const Node& node, const Inputs& inputs) {
  const Dims& shape = SizesOf(node.input(0));
  const int64_t depth = SizesOf(node.input(1)).back();
  const int64_t inner = ir::ElementCount(DimSpan(shape).subspan(depth));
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

Reader EmbeddingLookup(const Node& node, const Inputs& inputs) {
  Reader rows = Gather(node.input(1), node.input(0), 0, 0, inputs);
  if (!Dequantizes(node)) return rows;
  const Reader& ids = inputs(node.input(0));
  const int64_t inner = AroundAxis(SizesOf(node.input(1)), 0).inner;
  const int64_t work = MoreWork(rows.work, ids.work);
  return {[&ids, inner, rows = std::move(rows),
           quantization = node.input(1).tensor().quantization](int64_t index) -> Element {
            const Element stored = rows.at(index);
            if (!stored) return std::nullopt;
            const auto row =
                static_cast<size_t>(quantization->per_tensor() ? 0 : *ids.at(index / inner));
            return Represent(ir::Type::kF32, *stored * quantization->scales[row]);
          },
          work};
}

bool HasKnownScales(const Node& lookup) {
  const ir::Tensor& table = lookup.input(1).tensor();
  if (table.type != ir::Type::kI8 || !table.quantization || table.quantization->opaque)
    return false;
  return table.quantization->per_tensor() ||
         (table.quantization->axis == 0 &&
          std::ssize(table.quantization->scales) == table.stored_shape.front());
}

int BatchDims(const Node& gather) {
  const int64_t count = gather.attributes().Int("batch_dims");
  return static_cast<int>(count < 0 ? count + gather.input(1).rank() : count);
}

}  // namespace

Support GatherSupport(const Node& node) {
  switch (node.code()) {
    case kEmbeddingLookup:
      if (Dequantizes(node)) return HasKnownScales(node) ? Support::kExact : Support::kNone;
      [[fallthrough]];
    case kGather:
    case kGatherNd:
      return KeepsScale(node) ? Support::kExact : Support::kNone;
    default:
      return Support::kNone;
  }
}

Reader CompileGather(const Node& node, int /*slot*/, const Inputs& inputs) {
  if (node.code() == kGatherNd) return GatherNd(node, inputs);
  if (node.code() == kEmbeddingLookup) return EmbeddingLookup(node, inputs);
  const int axis = *ir::NormalAxis(node.attributes().Int("axis"), node.input(0).rank());
  return Gather(node.input(0), node.input(1), axis, BatchDims(node), inputs);
}

}  // namespace litefit::eval
