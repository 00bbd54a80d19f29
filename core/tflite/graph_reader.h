#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/graph.h"
#include "core/tflite/source.h"

namespace litefit::tflite {

// Reads every subgraph. In the result each tensor has at most one writer, which runs before its
// readers, and no subgraph runs itself.
absl::StatusOr<std::vector<ir::Graph>> ReadGraphs(Source& source);

}  // namespace litefit::tflite
