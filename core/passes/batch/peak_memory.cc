#include "core/passes/batch/peak_memory.h"

#include <algorithm>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/ir/names.h"

namespace litefit::passes {
namespace {

int64_t IntermediateBytes(Value value) {
  const bool counts = value.producer() && !value.is_graph_output() && !StoredConstant(value);
  return counts ? StoredBytes(value.tensor()) : 0;
}

// A tensor lives from the first op that names it to the last.
int64_t Peak(const Graph& graph, absl::FunctionRef<int64_t(Value)> bytes_of) {
  const std::vector<OpId> order = graph.Schedule();
  std::vector<size_t> first(graph.tensor_count(), order.size());
  std::vector<size_t> last(graph.tensor_count(), 0);
  for (size_t turn = 0; turn < order.size(); ++turn) {
    const Op& op = graph.op(order[turn]);
    for (const ir::TensorIds* ids : {&op.inputs, &op.outputs}) {
      for (const TensorId id : *ids) {
        if (id == kNoTensor) continue;
        first[id] = std::min(first[id], turn);
        last[id] = turn;
      }
    }
  }
  // Absurd shapes could overflow a sum of integers.
  std::vector<double> growth(order.size() + 1, 0);
  for (TensorId id = 0; id < graph.tensor_count(); ++id) {
    if (first[id] == order.size()) continue;
    const auto bytes = static_cast<double>(bytes_of(Value(graph, id)));
    growth[first[id]] += bytes;
    growth[last[id] + 1] -= bytes;
  }
  double alive = 0;
  double peak = 0;
  for (const double change : growth) peak = std::max(peak, alive += change);
  return static_cast<int64_t>(std::min<double>(peak, kHuge));
}

}  // namespace

int64_t PeakActivationBytes(const Graph& graph) { return Peak(graph, IntermediateBytes); }

int64_t PeakActivationBytes(const Graph& graph, const BatchPlan& plan, int64_t rows, bool sliced) {
  const BatchInput& input = plan.inputs.front();
  const int64_t stored_rows =
      std::max<int64_t>(graph.tensor(input.tensor).stored_shape[input.axis], 1);
  return Peak(graph, [&](Value value) {
    if (!plan.rows.contains(value.id())) return IntermediateBytes(value);
    const int64_t bytes = sliced ? StoredBytes(value.tensor()) : IntermediateBytes(value);
    return ir::Times(bytes / stored_rows, rows);
  });
}

}  // namespace litefit::passes
