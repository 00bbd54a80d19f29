// The GPU keeps the weights of a product in a texture, whose width is bounded. The last layer of a
// language model has an output for each word, and is wider.
//
//   FULLY_CONNECTED(x, w[50257,768])  =>  CONCATENATION(FULLY_CONNECTED(x, w[:25132]),
//                                                       FULLY_CONNECTED(x, w[25132:]))
//
// Hazards: weights-too-wide.

#include <algorithm>
#include <memory>
#include <utility>

#include "core/ir/constant.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kLanes = 4;

int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

int64_t PartSize(int64_t whole, const Request& request) {
  return kLanes * DivideRoundingUp(
                      whole, kLanes * DivideRoundingUp(whole, request.limits().weight_channels));
}

// Rows of a constant, perhaps a dequantised one, with their scales. No weights are copied.
Value Rows(Builder& b, Value whole, int64_t first, int64_t count) {
  const ir::Tensor& stored = ir::StoredConstant(whole).tensor();
  if (!HasPlainData(stored) || stored.rank() == 0 || stored.shape[0] < first + count) {
    return b.Fail(Decline("an operand is not a plain constant"));
  }
  Dims shape = stored.shape;
  const int64_t row_bytes = StoredBytes(stored) / std::exchange(shape[0], count);
  ir::Tensor part =
      MakeConstant(stored.type, shape, stored.data.Slice(first * row_bytes, count * row_bytes));
  part.quantization = stored.quantization;
  if (stored.quantization && !stored.quantization->per_tensor()) {
    const ir::Quantization& all = *stored.quantization;
    if (all.opaque || all.axis != 0 || std::ssize(all.scales) != stored.shape[0] ||
        all.zero_points.size() != all.scales.size()) {
      return b.Fail(Decline("the scales are not one per row"));
    }
    part.quantization = std::make_shared<ir::Quantization>(ir::Quantization{
        .scales = {all.scales.begin() + first, all.scales.begin() + first + count},
        .zero_points = {all.zero_points.begin() + first, all.zero_points.begin() + first + count}});
  }
  const Value rows = b.Constant(std::move(part));
  return whole.is_constant() ? rows : b.Rebuild(whole.producer(), {rows}).front();
}

Candidate SplitWideWeights(const Node& node, Builder& b, const Request& request) {
  const int64_t outputs = node.output().dim(-1);
  if (outputs <= request.limits().weight_channels) return Decline("it has few enough outputs");
  if (!HasPlainData(ir::StoredConstant(node.input(1)).tensor()) || node.input(1).rank() != 2) {
    return Decline("its weights are not a constant matrix");
  }
  const bool by_rows = node.code() == OpCode::kFullyConnected || node.attributes().Get(opt::kAdjY);
  const int64_t each = PartSize(outputs, request);
  Values parts;
  for (int64_t first = 0; first < outputs; first += each) {
    const int64_t count = std::min(each, outputs - first);
    Values inputs = node.inputs();
    inputs[1] =
        by_rows ? Rows(b, inputs[1], first, count) : b.SliceAxis(inputs[1], 1, first, count);
    if (node.input(2)) inputs[2] = Rows(b, inputs[2], first, count);
    parts.push_back(b.Rebuild(node, inputs).front());
  }
  return b.Concat(parts, node.output().rank() - 1);
}

// The CPU scales the data to 8 bits by whole rows for quantised weights, so those cannot be split.
Candidate SplitLongProduct(const Node& node, Builder& b, const Request& request) {
  const Value weights = node.input(1);
  if (!ir::StoredConstant(weights) || weights.rank() != 2)
    return Decline("its weights are not a constant matrix");
  const bool by_rows = node.code() == OpCode::kFullyConnected || node.attributes().Get(opt::kAdjY);
  const int64_t length = weights.dim(by_rows ? 1 : 0);
  if (length <= request.limits().weight_channels) return Decline("it has few enough inputs");
  if (weights.type() != Type::kF32 || node.input(0).dim(-1) != length ||
      node.attributes().Get(opt::kAdjX)) {
    return Decline("it is no plain product of floats");
  }

  ir::Attributes attributes = node.attributes();
  attributes.Erase(opt::kActivation);
  const int64_t each = PartSize(length, request);
  Value sum;
  for (int64_t first = 0; first < length; first += each) {
    const int64_t count = std::min(each, length - first);
    Values inputs = node.inputs();
    inputs[0] = b.SliceAxis(inputs[0], -1, first, count);
    inputs[1] = b.SliceAxis(weights, by_rows ? 1 : 0, first, count);
    if (first > 0 && node.input(2)) inputs[2] = {};
    const Value part = b.Rebuild(node, inputs, attributes).front();
    const ir::Activation activation =
        first + count == length ? node.attributes().Get(opt::kActivation) : ir::Activation::kNone;
    sum = first == 0 ? part : b.Emit(OpCode::kAdd, {sum, part}, {opt::kActivation(activation)});
  }
  return sum;
}

constexpr Label kLabel = {"split-wide-weights",
                          "Computes a product with very many outputs or inputs in parts.",
                          Fidelity::kRounding};

}  // namespace

extern const Rewrite kSplitWideWeights = {
    kLabel, AnyOf<OpCode::kFullyConnected, OpCode::kBatchMatmul>, SplitWideWeights};
extern const Rewrite kSplitLongProduct = {
    kLabel, AnyOf<OpCode::kFullyConnected, OpCode::kBatchMatmul>, SplitLongProduct};

}  // namespace litefit::rewrites
