#include "core/rewrites/cost.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/ir/value.h"

namespace litefit::rewrites {
namespace {

using ir::OpCode;

// Starting a kernel takes about as long as moving this many bytes.
constexpr double kBytesPerLaunch = 16384;
// Keeps a sum over millions of ops within int64, whatever shapes a file claims.
constexpr int64_t kMaxPerOp = int64_t{1} << 38;

// Whether the op reads no more of its data than it writes.
bool Selects(OpCode code) {
  switch (code) {
    case OpCode::kGather:
    case OpCode::kGatherNd:
    case OpCode::kEmbeddingLookup:
    case OpCode::kSlice:
    case OpCode::kStridedSlice:
    case OpCode::kShape:
      return true;
    default:
      return false;
  }
}

int64_t StoredCount(const ir::Value& value) {
  return ir::ElementCount(value.tensor().stored_shape);
}

int64_t StoredDim(const ir::Value& value, int axis) {
  const ir::Dims& shape = value.tensor().stored_shape;
  const std::optional<int> normal = ir::NormalAxis(axis, ir::Rank(shape));
  return normal ? std::max<int64_t>(shape[*normal], 1) : 1;
}

int64_t MultiplyAdds(const ir::Graph& graph, const ir::Op& op) {
  const ir::Value left(graph, op.input(0));
  const ir::Value weights(graph, op.input(1));
  const int64_t results = StoredCount({graph, op.output()});
  switch (op.code) {
    case OpCode::kFullyConnected:
    case OpCode::kConv2D:
      return ir::Times(results, StoredCount(weights) / StoredDim(weights, 0));
    case OpCode::kDepthwiseConv2D:
      return ir::Times(results, StoredCount(weights) / StoredDim(weights, -1));
    case OpCode::kBatchMatmul:
      return ir::Times(results, StoredDim(left, op.attributes.Int("adj_x") != 0 ? -2 : -1));
    default:
      return 0;
  }
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  bytes_moved += other.bytes_moved;
  multiply_adds += other.multiply_adds;
  constant_bytes += other.constant_bytes;
  ops += other.ops;
  return *this;
}

Cost& Cost::operator-=(const Cost& other) {
  return *this += {-other.bytes_moved, -other.multiply_adds, -other.constant_bytes, -other.ops};
}

double Cost::Weight() const {
  return static_cast<double>(bytes_moved + multiply_adds + constant_bytes) +
         kBytesPerLaunch * static_cast<double>(ops);
}

Cost CostOf(const ir::Graph& graph, const ir::Op& op) {
  // Runtimes dequantise a constant once, when they load the model.
  if (op.code == OpCode::kDequantize && ir::Value(graph, op.input(0)).is_constant()) {
    return {.ops = 1};
  }
  const auto bytes = [&graph](const ir::TensorIds& ids, int64_t most_each) {
    int64_t total = 0;
    for (const ir::TensorId id : ids) {
      if (id == ir::kNoTensor) continue;
      total = std::min(total + std::min(StoredBytes(graph.tensor(id)), most_each), kMaxPerOp);
    }
    return total;
  };
  const int64_t written = bytes(op.outputs, kMaxPerOp);
  return {.bytes_moved = written + bytes(op.inputs, Selects(op.code) ? written : kMaxPerOp),
          .multiply_adds = std::min(MultiplyAdds(graph, op), kMaxPerOp),
          .ops = 1};
}

Cost CostOf(const ir::Graph& graph) {
  Cost total;
  for (ir::OpId id = 0; id < graph.op_id_limit(); ++id) {
    if (graph.is_live(id)) total += CostOf(graph, graph.op(id));
  }
  absl::flat_hash_set<const char*> counted;
  for (ir::TensorId id = 0; id < graph.tensor_count(); ++id) {
    const Buffer& data = graph.tensor(id).data;
    if (!graph.consumers(id).empty() && counted.insert(data.data()).second) {
      total.constant_bytes += static_cast<int64_t>(data.size());
    }
  }
  return total;
}

}  // namespace litefit::rewrites
