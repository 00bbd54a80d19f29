// The GPU keeps the weights of a product in a texture, whose width is bounded. The last layer of a
// language model has an output for each word, and is wider.
//
//   FULLY_CONNECTED(x, w[50257,768])  =>  CONCATENATION(FULLY_CONNECTED(x, w[:25132]),
//                                                       FULLY_CONNECTED(x, w[25132:]))

#include <algorithm>
#include <memory>
#include <utility>

#include "core/ir/constant.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxOutputs = 32768;
constexpr int64_t kLanes = 4;

int64_t DivideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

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

Candidate SplitWideWeights(const Node& node, Builder& b, const Request& /*request*/) {
  const int64_t outputs = node.output().dim(-1);
  if (outputs <= kMaxOutputs) return Decline("it has few enough outputs");
  if (!HasPlainData(ir::StoredConstant(node.input(1)).tensor()) || node.input(1).rank() != 2) {
    return Decline("its weights are not a constant matrix");
  }
  const bool by_rows =
      node.code() == OpCode::kFullyConnected || node.attributes().Int("adj_y") != 0;
  const int64_t each =
      kLanes * DivideRoundingUp(outputs, kLanes * DivideRoundingUp(outputs, kMaxOutputs));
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

}  // namespace

extern const Rewrite kSplitWideWeights = {
    {"split-wide-weights", "Computes a product with very many outputs in parts.",
     Fidelity::kRounding},
    AnyOf<OpCode::kFullyConnected, OpCode::kBatchMatmul>,
    SplitWideWeights};

}  // namespace litefit::rewrites
