#include "core/tflite/metadata.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/tflite/tensor_reader.h"
#include "google/protobuf/io/coded_stream.h"

namespace litefit::tflite {
namespace {

// Pairs of ops that must run in order. Varints: a version, the number of subgraphs, and for each
// the number of pairs and the pairs, whose op indices are doubled.
constexpr absl::string_view kControlDependencies = "model_control_dependencies";
constexpr uint32_t kControlDependenciesVersion = 1;

// An arena layout for microcontrollers. int32s: a version, a subgraph, the number of tensors in all
// subgraphs, and for each an offset, or -1 to leave it to the runtime.
constexpr absl::string_view kMemoryPlan = "OfflineMemoryAllocation";
constexpr size_t kMemoryPlanHeader = 2 * sizeof(int32_t);

using Edges = std::vector<std::pair<uint32_t, uint32_t>>;

std::optional<std::vector<Edges>> ParseEdges(absl::string_view bytes, size_t graph_count) {
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      static_cast<int>(std::min(bytes.size(), kFlatbufferLimit)));
  uint32_t version = 0;
  uint32_t count = 0;
  if (!stream.ReadVarint32(&version) || version != kControlDependenciesVersion ||
      !stream.ReadVarint32(&count) || count > graph_count) {
    return std::nullopt;
  }
  std::vector<Edges> graphs(count);
  for (Edges& edges : graphs) {
    if (!stream.ReadVarint32(&count)) return std::nullopt;
    for (uint32_t from = 0, to = 0; count > 0; --count) {
      if (!stream.ReadVarint32(&from) || !stream.ReadVarint32(&to)) return std::nullopt;
      edges.emplace_back(from / 2, to / 2);
    }
  }
  return graphs;
}

void AppendVarint(size_t value, std::string& bytes) {
  uint8_t digits[10];
  uint8_t* end = google::protobuf::io::CodedOutputStream::WriteVarint64ToArray(value, digits);
  bytes.append(digits, end);
}

// An op that was replaced by several is done when the last of them is, and starts with the first.
Edges MoveEdges(const Edges& edges, const GraphPlan& plan) {
  struct Span {
    uint32_t first;
    uint32_t last;
  };
  absl::flat_hash_map<int64_t, Span> spans;
  for (uint32_t index = 0; index < plan.ops.size(); ++index) {
    const int32_t origin = plan.graph->op(plan.ops[index]).origin;
    spans.try_emplace(origin, Span{index, index}).first->second.last = index;
  }
  Edges moved;
  for (const auto& [from, to] : edges) {
    const auto before = spans.find(from);
    const auto after = spans.find(to);
    if (before != spans.end() && after != spans.end() &&
        before->second.last < after->second.first) {
      moved.emplace_back(before->second.last, after->second.first);
    }
  }
  return moved;
}

std::string MoveControlDependencies(const std::vector<Edges>& graphs,
                                    const std::vector<GraphPlan>& plans) {
  std::string bytes;
  AppendVarint(kControlDependenciesVersion, bytes);
  AppendVarint(plans.size(), bytes);
  for (const GraphPlan& plan : plans) {
    const GraphExtras* extras = plan.graph->extras.get();
    const bool listed = extras != nullptr && extras->index < graphs.size();
    const Edges edges = listed ? MoveEdges(graphs[extras->index], plan) : Edges();
    AppendVarint(edges.size(), bytes);
    for (const auto& [from, to] : edges) {
      AppendVarint(2 * from, bytes);
      AppendVarint(2 * to, bytes);
    }
  }
  return bytes;
}

// Whether every tensor keeps its index, its size and its lifetime.
bool KeepsMemoryUse(const GraphPlan& plan, int index) {
  const ir::Graph& graph = *plan.graph;
  if (graph.extras == nullptr || graph.extras->index != index) return false;
  const fb::Subgraph& table = *graph.extras->table;
  const auto keeps_size = [&](ir::TensorId id) {
    const ir::Tensor& tensor = graph.tensor(id);
    return id < Size(table.tensors()) &&
           tensor.stored_shape == StoredShape(*table.tensors()->Get(id)) &&
           static_cast<int8_t>(tensor.type) == table.tensors()->Get(id)->type();
  };
  return graph.op_id_limit() == Size(table.operators()) &&
         graph.op_count() == graph.op_id_limit() && graph.inputs() == Numbers(table.inputs()) &&
         graph.outputs() == Numbers(table.outputs()) &&
         plan.tensors.size() == Size(table.tensors()) &&
         std::ranges::all_of(plan.tensors, keeps_size);
}

bool KeepsMemoryUse(const fb::Model& source, const std::vector<GraphPlan>& plans) {
  for (int index = 0; index < plans.size(); ++index) {
    if (!KeepsMemoryUse(plans[index], index)) return false;
  }
  return plans.size() == Size(source.subgraphs());
}

std::string EmptyMemoryPlan(absl::string_view old_plan, const std::vector<GraphPlan>& plans) {
  uint32_t tensors = 0;
  for (const GraphPlan& plan : plans) tensors += plan.tensors.size();
  std::string bytes(old_plan.substr(0, kMemoryPlanHeader));
  bytes.append(reinterpret_cast<const char*>(&tensors), sizeof(tensors));
  bytes.append(tensors * sizeof(int32_t), '\xff');
  return bytes;
}

bool KeepsPortCounts(const ir::Graph& main) {
  return main.extras != nullptr && main.extras->index == 0 &&
         main.inputs().size() == Size(main.extras->table->inputs()) &&
         main.outputs().size() == Size(main.extras->table->outputs());
}

absl::Status UnknownForm(absl::string_view name) {
  return BadInput("cannot rewrite this model safely: metadata ", Quoted(name),
                  " refers to ops or tensors in a form that this version of litefit does not know");
}

}  // namespace

absl::StatusOr<Buffer> UpdateMetadata(absl::string_view name, const Buffer& bytes,
                                      const fb::Model& source, const std::vector<GraphPlan>& plans,
                                      std::vector<std::string>& warnings) {
  if (name == kControlDependencies && !bytes.empty()) {
    const std::optional<std::vector<Edges>> edges =
        ParseEdges(bytes.view(), Size(source.subgraphs()));
    if (!edges) return UnknownForm(name);
    return Buffer::Own(MoveControlDependencies(*edges, plans));
  }
  if (name == kMemoryPlan && !KeepsMemoryUse(source, plans)) {
    if (bytes.size() < kMemoryPlanHeader) return UnknownForm(name);
    warnings.push_back(absl::StrCat("The offline memory plan (metadata ", Quoted(name),
                                    ") no longer fits the graph, so it now leaves every tensor to "
                                    "the runtime's own planner."));
    return Buffer::Own(EmptyMemoryPlan(bytes.view(), plans));
  }
  if (name == kInterfaceDescription && !KeepsPortCounts(*plans.front().graph)) {
    warnings.push_back(absl::StrCat("Metadata ", Quoted(name),
                                    " still describes the original inputs and outputs; write it "
                                    "again before using the model with a task library."));
  }
  return bytes;
}

}  // namespace litefit::tflite
