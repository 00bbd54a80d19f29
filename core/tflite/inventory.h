#pragma once

// What a report may want to know of a model's file.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/model.h"

namespace litefit::tflite {

// The tensors that Write keeps of one subgraph, in the order of the file.
absl::StatusOr<std::vector<ir::TensorId>> WrittenTensors(const ir::Model& model, int graph);

int64_t MetadataBytes(const ir::Model& model);

// The size of the zip archive of labels and vocabularies.
int64_t AttachmentBytes(const ir::Model& model);

}  // namespace litefit::tflite
