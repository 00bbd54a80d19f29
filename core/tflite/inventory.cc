#include "core/tflite/inventory.h"

#include <utility>

#include "absl/container/flat_hash_set.h"
#include "core/base/status.h"
#include "core/tflite/extras.h"
#include "core/tflite/graph_plan.h"

namespace litefit::tflite {

absl::StatusOr<std::vector<ir::TensorId>> WrittenTensors(const ir::Model& model, int graph) {
  const ModelExtras none;
  ASSIGN_OR_RETURN(GraphPlan plan, PlanGraph(model, graph, model.extras ? *model.extras : none));
  return std::move(plan.tensors);
}

int64_t MetadataBytes(const ir::Model& model) {
  if (model.extras == nullptr) return 0;
  const std::vector<StoredData>& buffers = model.extras->buffers;
  absl::flat_hash_set<uint32_t> counted;
  int64_t bytes = 0;
  for (const fb::Metadata* entry : Tables(model.extras->table->metadata())) {
    if (entry->buffer() < buffers.size() && counted.insert(entry->buffer()).second) {
      bytes += std::ssize(buffers[entry->buffer()].bytes);
    }
  }
  return bytes;
}

int64_t AttachmentBytes(const ir::Model& model) {
  if (model.extras == nullptr || !model.extras->archive) return 0;
  return static_cast<int64_t>(model.extras->archive->size());
}

}  // namespace litefit::tflite
