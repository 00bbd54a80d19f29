#include "core/tflite/graph_plan.h"

#include <algorithm>

#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::tflite {
namespace {

// Every tensor that an op or the interface names, some several times.
std::vector<ir::TensorId> NamedTensors(const ir::Model& model, int index,
                                       const std::vector<ir::OpId>& ops) {
  const ir::Graph& graph = model.graphs[index];
  std::vector<ir::TensorId> named = graph.inputs();
  const auto add = [&](const auto& ids) { named.insert(named.end(), ids.begin(), ids.end()); };
  add(graph.outputs());
  for (const ir::OpId id : ops) {
    add(graph.op(id).inputs);
    add(graph.op(id).outputs);
    add(graph.op(id).intermediates);
  }
  for (const ir::Signature& signature : model.signatures) {
    if (signature.graph != index) continue;
    for (const auto& port : signature.inputs) named.push_back(port.tensor);
    for (const auto& port : signature.outputs) named.push_back(port.tensor);
  }
  return named;
}

}  // namespace

std::vector<int32_t> GraphPlan::IndicesOf(absl::Span<const ir::TensorId> ids) const {
  std::vector<int32_t> result(ids.size());
  std::ranges::transform(ids, result.begin(), [this](ir::TensorId id) { return IndexOf(id); });
  return result;
}

const OpaqueQuantization* FindOpaqueQuantization(const ir::Tensor& tensor,
                                                 const ModelExtras& source) {
  if (tensor.quantization == nullptr || !tensor.quantization->opaque) return nullptr;
  const auto found = source.opaque_quantization.find(tensor.quantization.get());
  return found != source.opaque_quantization.end() ? &found->second : nullptr;
}

absl::StatusOr<GraphPlan> PlanGraph(const ir::Model& model, int index, const ModelExtras& source) {
  const ir::Graph& graph = model.graphs[index];
  GraphPlan plan = {.graph = &graph, .ops = graph.Schedule()};
  if (plan.ops.size() != graph.op_count()) return Bug("subgraph ", index, " has a cycle");

  std::vector<ir::TensorId> pending = NamedTensors(model, index, plan.ops);
  if (source.has_unknown_tables && graph.extras != nullptr) {
    const auto stable =
        std::min<size_t>(Size(graph.extras->table->tensors()), graph.tensor_count());
    for (ir::TensorId id = 0; id < stable; ++id) pending.push_back(id);
  }
  std::vector<bool> kept(graph.tensor_count(), false);
  while (!pending.empty()) {
    const ir::TensorId id = pending.back();
    pending.pop_back();
    if (id == ir::kNoTensor) continue;
    if (id < 0 || id >= graph.tensor_count()) return Bug("subgraph ", index, " has no tensor ", id);
    if (kept[id]) continue;
    kept[id] = true;
    const OpaqueQuantization* origin = FindOpaqueQuantization(graph.tensor(id), source);
    if (origin == nullptr || (origin->tensors.empty() && !origin->unknown)) continue;
    if (graph.extras == nullptr || graph.extras->index != origin->graph) {
      return BadInput("cannot rewrite this model safely: tensor ", Quoted(graph.tensor(id).name),
                      " would be parted from the tensors that hold its quantisation");
    }
    pending.insert(pending.end(), origin->tensors.begin(), origin->tensors.end());
  }

  plan.indices.assign(kept.size(), -1);
  for (ir::TensorId id = 0; id < graph.tensor_count(); ++id) {
    if (!kept[id]) continue;
    plan.indices[id] = static_cast<int32_t>(plan.tensors.size());
    plan.tensors.push_back(id);
  }
  return plan;
}

}  // namespace litefit::tflite
