#include "core/ops/cost.h"

#include <algorithm>

#include "core/ops/op_def.h"

namespace litefit::ops {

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

int64_t MultiplyAdds(const Node& node) {
  const auto count = DefOf(node.code()).multiply_adds;
  return count != nullptr ? std::min(count(node), kMaxCostPerOp) : 0;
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
      total = std::min(total + std::min(StoredBytes(graph.tensor(id)), most_each), kMaxCostPerOp);
    }
    return total;
  };
  const int64_t written = bytes(op.outputs, kMaxCostPerOp);
  return {.bytes_moved = written + bytes(op.inputs, def.selects ? written : kMaxCostPerOp),
          .multiply_adds = MultiplyAdds(node),
          .ops = 1};
}

Cost CostSince(const Graph& graph, const Graph::Mark& mark) {
  Cost added;
  for (OpId id = mark.ops; id < graph.op_id_limit(); ++id) added += CostOf({graph, id});
  for (const OpId id : graph.RemovedSince(mark)) added -= CostOf({graph, id});
  return added;
}

}  // namespace litefit::ops
