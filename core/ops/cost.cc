#include "core/ops/cost.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "core/ops/op_def.h"

namespace litefit::ops {
namespace {

// Starting a kernel takes about as long as moving this many bytes.
constexpr double kBytesPerLaunch = 16384;
// Keeps a sum over millions of ops within int64, whatever shapes a file claims.
constexpr int64_t kMaxPerOp = int64_t{1} << 38;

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

Cost CostOf(const Node& node) {
  const Graph& graph = node.graph();
  const Op& op = node.op();
  const OpDef& def = DefOf(op.code);
  // Runtimes dequantise a constant once, when they load the model.
  if (op.code == kDequantize && node.input(0).is_constant()) return {.ops = 1};
  const auto bytes = [&graph](const ir::TensorIds& ids, int64_t most_each) {
    int64_t total = 0;
    for (const TensorId id : ids) {
      if (id == kNoTensor) continue;
      total = std::min(total + std::min(StoredBytes(graph.tensor(id)), most_each), kMaxPerOp);
    }
    return total;
  };
  const int64_t written = bytes(op.outputs, kMaxPerOp);
  return {.bytes_moved = written + bytes(op.inputs, def.selects ? written : kMaxPerOp),
          .multiply_adds =
              def.multiply_adds != nullptr ? std::min(def.multiply_adds(node), kMaxPerOp) : 0,
          .ops = 1};
}

Cost CostSince(const Graph& graph, const Graph::Mark& mark) {
  Cost added;
  for (OpId id = mark.ops; id < graph.op_id_limit(); ++id) added += CostOf({graph, id});
  for (const OpId id : graph.RemovedSince(mark)) added -= CostOf({graph, id});
  return added;
}

Cost CostOf(const Graph& graph) {
  Cost total;
  for (const Node node : LiveNodes(graph)) total += CostOf(node);
  absl::flat_hash_set<const char*> counted;
  for (TensorId id = 0; id < graph.tensor_count(); ++id) {
    const Buffer& data = graph.tensor(id).data;
    if (!graph.consumers(id).empty() && counted.insert(data.place().data()).second) {
      total.constant_bytes += static_cast<int64_t>(data.size());
    }
  }
  return total;
}

}  // namespace litefit::ops
