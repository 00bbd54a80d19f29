// The GPU keeps weights in a texture or a buffer, and both are bounded. The last layer of a
// language model has an output for each word, and its table a row. No weights are copied.
//
//   FULLY_CONNECTED(x, w[50257,768])  =>  CONCATENATION(FULLY_CONNECTED(x, w[:25132]),
//                                                       FULLY_CONNECTED(x, w[25132:]))
//   GATHER(table, ids)                =>  SELECT(ids < n, GATHER(table[:n], ids),
//                                                         GATHER(table[n:], ids - n))
//   BATCH_MATMUL(x[400,M,K], y[400,K,N])  =>  CONCATENATION of the products of 200 matrices each

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "core/analysis/gather.h"
#include "core/rewrites/rewrite.h"
#include "core/targets/hazards.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kLanes = 4;
constexpr int64_t kMaxParts = 64;

int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t PartSize(int64_t whole, int64_t most) {
  const int64_t parts = DivideRoundingUp(whole, std::max(most / kLanes * kLanes, kLanes));
  return kLanes * DivideRoundingUp(whole, kLanes * std::max<int64_t>(parts, 1));
}

// Of `count` rows. A table and a layer that share their weights get the same parts.
int64_t RowsPerPart(Value weights, int64_t count, bool as_weights, const Request& request) {
  const int64_t bytes =
      targets::GpuBytes(StoredConstant(weights).tensor(), as_weights, request.settings);
  const int64_t fitting =
      request.limits().buffer_bytes /
      std::max<int64_t>(DivideRoundingUp(bytes, std::max<int64_t>(count, 1)), 1);
  return PartSize(count, std::min(fitting, request.limits().weight_channels));
}

// With whole bytes for each row.
bool HasRows(const Tensor& stored) {
  return stored.constant && !stored.external && !stored.sparsity && stored.rank() > 0 &&
         stored.shape[0] > 0 &&
         ElementCount(stored.shape) / stored.shape[0] * BitWidth(stored.type) % 8 == 0;
}

// Rows of a constant, perhaps a dequantised one, with their scales. No weights are copied.
Value Rows(Builder& b, Value whole, int64_t first, int64_t count) {
  const Tensor& stored = StoredConstant(whole).tensor();
  if (!HasRows(stored) || stored.shape[0] < first + count) {
    return b.Fail(Decline("an operand is not a plain constant"));
  }
  Dims shape = stored.shape;
  const int64_t row_bytes = StoredBytes(stored) / std::exchange(shape[0], count);
  Tensor part =
      MakeConstant(stored.type, shape, stored.data.Slice(first * row_bytes, count * row_bytes));
  part.quantization = stored.quantization;
  if (stored.quantization && !stored.quantization->per_tensor()) {
    const Quantization& all = *stored.quantization;
    if (all.opaque || all.axis != 0 || std::ssize(all.scales) != stored.shape[0] ||
        all.zero_points.size() != all.scales.size()) {
      return b.Fail(Decline("the scales are not one per row"));
    }
    part.quantization = std::make_shared<Quantization>(Quantization{
        .scales = {all.scales.begin() + first, all.scales.begin() + first + count},
        .zero_points = {all.zero_points.begin() + first, all.zero_points.begin() + first + count}});
  }
  const Value rows = b.Constant(std::move(part));
  return whole.is_constant() ? rows : b.Rebuild(whole.producer(), {rows});
}

bool LooksUpRows(const analysis::Gather& gather) {
  return HasRows(StoredConstant(gather.table).tensor()) && gather.axis == 0 &&
         gather.batch_dims == 0 && gather.indices.type() == Type::kI32;
}

// In parts of `each` rows.
Value LookUpInParts(const analysis::Gather& gather, int64_t each, Builder& b) {
  const int64_t count = gather.row_count();
  const auto with = [&](OpCode code, Value ids, int64_t number) {
    return b.Emit(code, {ids, b.Scalar(Type::kI32, static_cast<double>(number))});
  };
  const Value all = b.Flatten(gather.indices);
  Dims column(gather.table.rank(), 1);
  column[0] = all.dim(0);
  Value found;
  for (int64_t first = 0; first < count; first += each) {
    const int64_t rows = std::min(each, count - first);
    Value ids = all;
    if (first > 0) ids = with(kMaximum, with(kSub, ids, first), 0);
    if (first + rows < count) ids = with(kMinimum, ids, rows - 1);
    const Value table = Rows(b, gather.table, first, rows);
    const Value part = b.Rebuild(
        gather.node, gather.node.Is(kEmbeddingLookup) ? Values{ids, table} : Values{table, ids});
    found = first == 0
                ? part
                : b.Emit(kSelectV2, {with(kLess, b.Reshape(all, column), first), found, part});
  }
  return b.Reshape(found, gather.result.shape());
}

Candidate SplitTable(const Node& node, Builder& b, const Request& request) {
  const analysis::Gather gather = analysis::Gather::Of(node);
  if (!LooksUpRows(gather) || gather.indices.rank() != 1)
    return Decline("it does not look up the rows of a constant by a list");
  const int64_t count = gather.row_count();
  const int64_t each = RowsPerPart(gather.table, count, node.Is(kEmbeddingLookup), request);
  if (count <= each) return Decline("its table is small enough");
  return LookUpInParts(gather, each, b);
}

// The lookups in the same bytes as a layer's weights, for which the file would keep those whole.
std::vector<analysis::Gather> TiedLookups(Value weights) {
  const Tensor& stored = StoredConstant(weights).tensor();
  std::vector<analysis::Gather> lookups;
  for (const Node node : LiveNodes(weights.graph())) {
    if (!node.Is(kEmbeddingLookup, kGather) || !ops::IsUnderstood(node)) continue;
    const analysis::Gather gather = analysis::Gather::Of(node);
    const Tensor& table = StoredConstant(gather.table).tensor();
    if (LooksUpRows(gather) && table.shape == stored.shape &&
        table.data.place().data() == stored.data.place().data())
      lookups.push_back(gather);
  }
  return lookups;
}

template <bool kWithLookups>
Candidate SplitWideWeights(const Node& node, Builder& b, const Request& request) {
  const int64_t outputs = node.output().dim(-1);
  if (!HasRows(StoredConstant(node.input(1)).tensor()) || node.input(1).rank() != 2 || outputs <= 0)
    return Decline("its weights are not a constant matrix");
  const bool by_rows = node.code() == kFullyConnected || node.option(opt::kAdjY);
  const int64_t each = RowsPerPart(node.input(1), outputs, /*as_weights=*/true, request);
  if (outputs <= each) return Decline("it has few enough outputs");
  if (kWithLookups) {
    const std::vector<analysis::Gather> lookups = TiedLookups(node.input(1));
    if (lookups.empty() || !by_rows) return Decline("no lookup shares its weights");
    for (const analysis::Gather& gather : lookups)
      b.Replace(gather.result, LookUpInParts(gather, each, b));
  }
  Values parts;
  for (int64_t first = 0; first < outputs; first += each) {
    const int64_t count = std::min(each, outputs - first);
    Values inputs = node.inputs();
    inputs[1] =
        by_rows ? Rows(b, inputs[1], first, count) : b.SliceAxis(inputs[1], 1, first, count);
    if (node.input(2)) inputs[2] = Rows(b, inputs[2], first, count);
    parts.push_back(b.Rebuild(node, inputs));
  }
  return b.Concat(parts, node.output().rank() - 1);
}

// The CPU scales the data to 8 bits by whole rows for quantised weights, so those cannot be split.
Candidate SplitLongProduct(const Node& node, Builder& b, const Request& request) {
  const Value weights = node.input(1);
  if (!StoredConstant(weights) || weights.rank() != 2)
    return Decline("its weights are not a constant matrix");
  const bool by_rows = node.code() == kFullyConnected || node.option(opt::kAdjY);
  const int64_t length = weights.dim(by_rows ? 1 : 0);
  if (length <= request.limits().weight_channels) return Decline("it has few enough inputs");
  if (weights.type() != Type::kF32 || node.input(0).dim(-1) != length || node.option(opt::kAdjX)) {
    return Decline("it is no plain product of floats");
  }

  const Attributes attributes = node.attributes().Without(opt::kActivation);
  const int64_t each = PartSize(length, request.limits().weight_channels);
  Value sum;
  for (int64_t first = 0; first < length; first += each) {
    const int64_t count = std::min(each, length - first);
    Values inputs = node.inputs();
    inputs[0] = b.SliceAxis(inputs[0], -1, first, count);
    inputs[1] = b.SliceAxis(weights, by_rows ? 1 : 0, first, count);
    if (first > 0 && node.input(2)) inputs[2] = {};
    const Value part = b.Rebuild(node, inputs, attributes);
    const ir::Activation activation =
        first + count == length ? node.activation() : ir::Activation::kNone;
    sum = first == 0 ? part : b.Emit(kAdd, {sum, part}, {opt::kActivation(activation)});
  }
  return sum;
}

// Along the first axis that holds several matrices.
Candidate SplitMatrices(const Node& node, Builder& b, const Request& request) {
  const Value left = node.input(0);
  const Value right = node.input(1);
  const auto axis =
      static_cast<int>(absl::c_find_if(right.shape(), [](int64_t size) { return size != 1; }) -
                       right.shape().begin());
  if (!right.is_static() || axis >= right.rank() - 2 || left.rank() != right.rank() ||
      left.dim(axis) != right.dim(axis))
    return Decline("it has no fixed batch of matrices on both sides");
  const int64_t height =
      targets::hazards::WeightTextureHeight(node) / std::max<int64_t>(right.dim(axis), 1);
  const int64_t each = request.limits().texture_side / std::max<int64_t>(height, 1);
  if (each == 0 || each >= right.dim(axis) || right.dim(axis) / each >= kMaxParts)
    return Decline("no few parts of its batch would fit");
  Values parts;
  for (int64_t first = 0; first < right.dim(axis); first += each) {
    const int64_t count = std::min(each, right.dim(axis) - first);
    parts.push_back(b.Rebuild(
        node, {b.SliceAxis(left, axis, first, count), b.SliceAxis(right, axis, first, count)}));
  }
  return b.Concat(parts, axis);
}

constexpr Label kLabel = {"split-wide-weights",
                          "Computes a product with very many outputs or inputs in parts.",
                          Fidelity::kRounding};

}  // namespace

extern const Rewrite kSplitWideWeights = {
    kLabel, AnyOf<kFullyConnected, kBatchMatmul>, SplitWideWeights<false>,
    Repairs<rules::kWeightsTooWide, rules::kBufferTooLarge, rules::kConstantTooLong>(IsGeneral)};
extern const Rewrite kSplitTiedWeights = {
    kLabel, AnyOf<kFullyConnected, kBatchMatmul>, SplitWideWeights<true>,
    Repairs<rules::kWeightsTooWide, rules::kBufferTooLarge, rules::kConstantTooLong>()};
extern const Rewrite kSplitTable = {
    {"split-table", "Looks rows up in parts of a table that is too large for one buffer."},
    AnyOf<kEmbeddingLookup, kGather>,
    SplitTable,
    Repairs<rules::kBufferTooLarge, rules::kTableTooLarge>()};
extern const Rewrite kSplitMatrices = {
    {"split-matrices", "Multiplies a large batch of matrices a part at a time."},
    AnyOf<kBatchMatmul>,
    SplitMatrices,
    Repairs<rules::kWeightsTooWide>()};
extern const Rewrite kSplitLongProduct = {
    kLabel, AnyOf<kFullyConnected, kBatchMatmul>, SplitLongProduct,
    Repairs<rules::kWeightsTooWide, rules::kBufferTooLarge, rules::kConstantTooLong>(IsGeneral)};

}  // namespace litefit::rewrites
