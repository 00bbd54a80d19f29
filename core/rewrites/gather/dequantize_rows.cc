// Only the gathered rows need to be dequantised, and a runtime may fail on the whole table.
//
//   GATHER(DEQUANTIZE(table), ids)  =>  DEQUANTIZE(GATHER(table, ids))
//   EMBEDDING_LOOKUP(ids, table)    =>  the same, where the lookup dequantises
//
// A table with a scale per channel is gathered with the scale 1, and the rows are multiplied:
//
//                                   =>  DEQUANTIZE(GATHER(table, ids)) * GATHER(scales, ids)

#include <algorithm>
#include <memory>

#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

// The op's own gather, on another table.
Value GatherFrom(Value table, const Gather& gather, Builder& b) {
  if (gather.node.code() == kEmbeddingLookup) return b.Gather(table, gather.indices, 0);
  return b.Emit(gather.node.code(), {table, gather.indices}, gather.node.attributes());
}

// The scale of each gathered element, in a shape that broadcasts against the result.
Value ScalesOfRows(const Quantization& quantization, const Gather& gather, Builder& b) {
  const std::vector<double> values(quantization.scales.begin(), quantization.scales.end());
  const Value scales = b.Floats({std::ssize(values)}, values);
  Dims shape(gather.result.rank(), 1);
  const int channel = quantization.axis;
  if (channel < gather.axis || channel >= gather.axis + gather.depth) {
    const int shift = channel < gather.axis ? 0 : gather.result.rank() - gather.table.rank();
    shape[channel + shift] = std::ssize(values);
    return b.Reshape(scales, shape);
  }
  if (gather.depth > 1 || gather.batch_dims > 0) {
    return b.Fail(Decline("the scales run along one of several indexed axes"));
  }
  std::ranges::copy(gather.picked(), shape.begin() + gather.axis);
  return Regroup(b.Gather(scales, b.Flatten(gather.indices), 0), shape, b);
}

absl::StatusOr<Value> DequantizedRows(const Gather& gather, Tensor table, Builder& b) {
  const std::shared_ptr<const Quantization> quantization = table.quantization;
  if (!quantization || quantization->opaque || ByteWidth(table.type) != 1 || !HasPlainData(table) ||
      gather.result.type() != Type::kF32) {
    return Decline("the table is not a quantised 8-bit constant");
  }
  if (gather.depth < 1 || gather.result.element_count() == 0) return Decline("it is empty");
  const bool per_channel = !quantization->per_tensor();
  if (per_channel) {
    if (HasZeroPoint(table)) return Decline("the channels have zero points");
    table.quantization = std::make_shared<Quantization>(Quantization{{1}, {0}});
  }
  table.extras = nullptr;
  const Value rows = b.EmitAs({.type = Type::kF32}, kDequantize,
                              {GatherFrom(b.Constant(std::move(table)), gather, b)});
  return per_channel ? b.Emit(rows * ScalesOfRows(*quantization, gather, b)) : rows;
}

absl::Status ReplaceGather(const Gather& gather, Builder& b) {
  Tensor table = StoredConstant(gather.table).tensor();
  if (gather.table.is_constant()) {
    if (table.type == gather.result.type()) return Decline("the rows stay quantised");
    // The lookup's kernel reads every 8-bit table as signed.
    if (table.type == Type::kU8) table.type = Type::kI8;
  }
  ASSIGN_OR_RETURN(const Value rows, DequantizedRows(gather, std::move(table), b));
  b.Replace(gather.result, rows);
  return absl::OkStatus();
}

Candidate DequantizeRows(const Node& node, Builder& b, const Request& /*request*/) {
  for (const Gather& gather : GathersAt(node)) {
    if (HasZeroPoint(StoredConstant(gather.table).tensor())) return Decline("it would round");
    RETURN_IF_ERROR(ReplaceGather(gather, b));
  }
  return NewOutputs();
}

// Elsewhere such a table is lifted, which is exact.
Candidate DequantizeRowsForOneHot(const Node& node, Builder& b, const Request& request) {
  if (!IsDenied(kGather, request)) return Decline("the targets have GATHER");
  for (const Gather& gather : GathersAt(node)) RETURN_IF_ERROR(ReplaceGather(gather, b));
  return NewOutputs();
}

constexpr absl::string_view kSummary =
    "Gathers from a table as it is stored, and dequantises only the rows.";

}  // namespace

extern const Rewrite kDequantizeRows = {{"dequantize-rows", kSummary},
                                        IsGatherOrDequantize,
                                        DequantizeRows,
                                        Repairs<rules::kLookupTable>(AnyRule)};

extern const Rewrite kDequantizeAsymmetricRows = {
    {"dequantize-asymmetric-rows", kSummary, Fidelity::kRounding},
    IsGatherOrDequantize,
    DequantizeRowsForOneHot,
    Repairs<rules::kDeniedOp>(IsGeneral)};

}  // namespace litefit::rewrites
