#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "core/ir/op.h"
#include "core/tflite/source.h"

namespace litefit::tflite {

// Reads an op of a subgraph, and checks every index that it holds.
absl::StatusOr<ir::Op> ReadOp(Source& source, int graph, int index);

// Such as "op 3 (GATHER) of subgraph 0".
std::string DescribeOp(const ir::Op& op, int graph);

}  // namespace litefit::tflite
