#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/tflite/graph_plan.h"

namespace litefit::tflite {

// Each of ir::Model::notes is a metadata entry, whose name is this and the note's key.
inline constexpr absl::string_view kNotePrefix = "litefit/";

// Describes the main subgraph's inputs and outputs to task libraries, by position.
inline constexpr absl::string_view kInterfaceDescription = "TFLITE_METADATA";

// The metadata entry `name`, brought in step with the graphs as they will be written. Most entries
// hold no index and come back as they are. Adds a warning for each that has lost its use.
absl::StatusOr<Buffer> UpdateMetadata(absl::string_view name, const Buffer& bytes,
                                      const fb::Model& source, const std::vector<GraphPlan>& plans,
                                      std::vector<std::string>& warnings);

}  // namespace litefit::tflite
