// For a runtime with no GATHER, a product with a matrix of zeros and ones picks rows.
//
//   GATHER(table[V,D], ids[N])   =>  FULLY_CONNECTED(ONE_HOT(ids)[N,V], table^T)
//   GATHER(x[A,V], constant ids) =>  FULLY_CONNECTED(x, zeros and ones [N,V])
//   GATHER(x[V,D], ids[N])       =>  SUM(SELECT_V2(ONE_HOT(ids)[N,V,1], x, 0), axis 1)
//
// Zero times infinity is NaN, so the first needs a finite table, and the second a finite x.

#include <cmath>
#include <string>
#include <utility>

#include "core/analysis/range.h"
#include "core/rewrites/gather/runs.h"
#include "core/rewrites/gather/selector.h"
#include "core/rewrites/gather/tables.h"

namespace litefit::rewrites {
namespace {

using ir::Times;

int64_t SelectorElements(const Gather& gather) {
  int64_t count = gather.row_count();
  for (const int64_t size : gather.picked()) count = Times(count, size == kUnknown ? 1 : size);
  return count;
}

int64_t MultiplyAdds(const Gather& gather) {
  return Times(ElementCount(gather.result.sizes()), gather.row_count());
}

absl::Status CheckCost(const Gather& gather) {
  if (gather.row_count() == kUnknown) return Decline("the number of rows is dynamic");
  if (MultiplyAdds(gather) <= kMaxProduct && SelectorElements(gather) <= kMaxSelectorElements) {
    return absl::OkStatus();
  }
  return DeclineAloud("the table is too large to multiply by on each inference");
}

Value Product(Value x, Value weights, Builder& b) {
  return b.Emit(kFullyConnected, {x, weights, Value()}, {opt::kKeepNumDims(x.rank() > 2)});
}

// The table [1,O,V,I] as float weights [O*I,V]. A float16 table stays float16.
absl::StatusOr<Value> Weights(Value table, DimSpan shape, const Request& request, Builder& b) {
  const Tensor& stored = StoredConstant(table).tensor();
  const Quantization* quantization = stored.quantization.get();
  const bool quantized = quantization != nullptr && quantization->per_tensor();
  if (!HasPlainData(stored) ||
      !(quantized ? ByteWidth(stored.type) == 1 : table.type() == Type::kF32 && !quantization)) {
    return DeclineAloud("only a constant table of floats is known to be finite");
  }
  if (table.type() == Type::kF32 && HasZeroPoint(stored)) {
    return Decline("to dequantise the table now would change its rounding");
  }
  const Type type = quantized ? Type::kF32 : stored.type;
  const int64_t count = ElementCount(shape);
  RETURN_IF_ERROR(b.Reserve(count * ByteWidth(type)));
  std::string bytes(count * ByteWidth(type), '\0');
  const int64_t rows = shape[2];
  const int64_t inner = shape[3];
  for (int64_t i = 0; i < count; ++i) {
    double value = ir::LoadNumber(stored.type, stored.data.data(), i);
    if (quantized) value = (value - quantization->zero_points[0]) * quantization->scales[0];
    if (!std::isfinite(value)) return DeclineAloud("the table holds an infinity or a NaN");
    if (request.settings.fp16 && std::abs(value) > kLargestHalf) {
      return DeclineAloud("the table overflows fp16; --precision fp32 says that the GPU has more",
                          kNeedsFp32);
    }
    const int64_t column = i / (rows * inner) * inner + i % inner;
    ir::StoreNumber(type, value, bytes.data(), column * rows + i / inner % rows);
  }
  const Value weights =
      b.Constant(MakeConstant(type, {count / rows, rows}, Buffer::Own(std::move(bytes))));
  return type == Type::kF32 ? weights : b.EmitAs({.type = Type::kF32}, kDequantize, {weights});
}

Candidate MultiplyByOneHot(const Gather& gather, Builder& b, const Request& request) {
  RETURN_IF_ERROR(CheckCost(gather));
  const Lookup lookup = Normalize(gather, b);
  RETURN_IF_ERROR(b.status());
  const Dims shape = LiftedShape(lookup);
  ASSIGN_OR_RETURN(const Value weights, Weights(gather.table, shape, request, b));
  ASSIGN_OR_RETURN(const Value selector, Selector(lookup.rows, shape[2], request, b));
  Value rows = Product(selector, weights, b);
  if (shape[1] > 1) {
    rows = b.Transpose(b.Reshape(rows, {1, lookup.rows.dim(0), shape[1], shape[3]}), {0, 2, 1, 3});
  }
  rows = Regroup(rows, gather.result.shape(), b);
  if (rows.type() == gather.result.type()) return rows;
  return b.EmitAs(gather.table.tensor(), kQuantize, {rows});
}

Candidate MultiplyBySelection(const Gather& gather, Builder& b) {
  if (gather.table.type() != Type::kF32) return Decline("the table is not float32");
  RETURN_IF_ERROR(CheckCost(gather));
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  const Dims shape = {1, ElementCount(gather.outer()), gather.row_count(),
                      ElementCount(gather.inner())};
  const int64_t bytes = std::ssize(rows) * shape[2] * ByteWidth(Type::kF32);
  RETURN_IF_ERROR(b.Reserve(bytes));
  std::string ones(bytes, '\0');
  for (int64_t i = 0; i < std::ssize(rows); ++i) {
    ir::StoreNumber(Type::kF32, 1, ones.data(), i * shape[2] + rows[i]);
  }
  const Value weights = b.Constant(
      MakeConstant(Type::kF32, {std::ssize(rows), shape[2]}, Buffer::Own(std::move(ones))));
  const Dims swap = {0, 1, 3, 2};
  const Value picked =
      shape[3] == 1
          ? Product(Regroup(gather.table, {1, shape[1], shape[2]}, b), weights, b)
          : b.Transpose(Product(b.Transpose(Regroup(gather.table, shape, b), swap), weights, b),
                        swap);
  return Regroup(picked, gather.result.shape(), b);
}

Candidate OneHot(const Node& node, Builder& b, const Request& request) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  return MultiplyByOneHot(gather, b, request);
}

// Where GATHER exists, a copy of the table always costs less than a product with it.
Candidate OneHotForNoGather(const Node& node, Builder& b, const Request& request) {
  if (request.LacksKernel(kGather) && FloatsBehind(node.input(1))) return OneHot(node, b, request);
  if (!IsDenied(kGather, request)) return Decline("the targets have GATHER");
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (gather.indices.is_constant()) return Decline("the indices are constant");
  return MultiplyByOneHot(gather, b, request);
}

Candidate Selection(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const Gather gather, ReadGather(node));
  return MultiplyBySelection(gather, b);
}

// It is the one form that an infinity in the data would spoil, so it is the last resort.
Candidate SelectionForNoGather(const Node& node, Builder& b, const Request& request) {
  if (!IsDenied(kGather, request)) return Decline("the targets have GATHER");
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  ASSIGN_OR_RETURN(const std::vector<int64_t> rows, ConstantRows(gather, b));
  if (SplitIntoRuns(rows).size() <= kMaxCheapRuns) return Decline("slices do the same");
  return MultiplyBySelection(gather, b);
}

Candidate SelectRows(const Node& node, Builder& b, const Request& request) {
  if (!IsDenied(kGather, request)) return Decline("the targets have GATHER");
  ASSIGN_OR_RETURN(const Gather gather, ReadNormalGather(node));
  if (gather.indices.is_constant() || StoredConstant(gather.table))
    return Decline("a cheaper form does the same");
  if (gather.table.type() != Type::kF32) return Decline("the table is not float32");
  if (!gather.table.is_static() || !gather.indices.is_static())
    return DeclineAloud("its sizes are dynamic; --pin-shapes fixes them");
  const Dims shape = LiftedShape({gather.table, gather.indices, gather.axis});
  const auto exchange = [&](Value x, int64_t first, int64_t second) {
    return shape[1] == 1 ? x
                         : b.Transpose(b.Reshape(x, {1, first, second, shape[3]}), {0, 2, 1, 3});
  };
  const Value rows =
      b.Reshape(exchange(gather.table, shape[1], shape[2]), {shape[2], Times(shape[1], shape[3])});
  ASSIGN_OR_RETURN(const Value selector, Selector(gather.indices, shape[2], request, b));
  ASSIGN_OR_RETURN(const Value picked, SumMarkedRows(b.Lift(selector, 3), rows, request, b));
  return b.Reshape(exchange(picked, gather.indices.dim(0), shape[1]), gather.result.shape());
}

constexpr Label kOneHotLabel = {"one-hot",
                                "Multiplies a table by the one-hot form of the indices."};
constexpr Label kSelectionLabel = {
    "selection-matrix",
    "Picks constant positions with a matrix of zeros and ones; an infinity in the data gives NaN.",
    Fidelity::kRounding};

}  // namespace

extern const Rewrite kOneHot = {kOneHotLabel, AnyOf<kGather>, OneHotForNoGather,
                                Repairs<rules::kDeniedOp, rules::kNoShader>(IsGeneral)};
extern const Rewrite kForcedOneHot = {kOneHotLabel, IsGather, OneHot};

extern const Rewrite kSelectRows = {
    {"select-rows", "Picks the rows of a computed table by comparing row numbers."},
    AnyOf<kGather>,
    SelectRows,
    Repairs<rules::kDeniedOp>()};

extern const Rewrite kSelectionMatrix = {kSelectionLabel, AnyOf<kGather>, SelectionForNoGather,
                                         Repairs<rules::kDeniedOp>()};
extern const Rewrite kForcedSelectionMatrix = {kSelectionLabel, IsGather, Selection};

}  // namespace litefit::rewrites
