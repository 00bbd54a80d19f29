#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/ir/graph.h"
#include "core/tflite/source.h"

namespace litefit::tflite {

// Reads an op of a subgraph, and checks every index that it holds.
absl::StatusOr<ir::Op> ReadOp(Source& source, int graph, int index);

// Such as "op 3 (GATHER) of subgraph 0".
std::string DescribeOp(const ir::Op& op, int graph);

// Reads every subgraph. In the result each tensor has at most one writer, which runs before its
// readers.
absl::StatusOr<std::vector<ir::Graph>> ReadGraphs(Source& source);

// For a file that comes on demand: brings all that the schema reaches, apart from the inside of its
// large buffers. It takes a round trip for each level of tables, and leaves damage to the reader.
absl::Status PrefetchStructure(const Buffer& file, Monitor& monitor);

// No more of a file is looked at.
inline constexpr size_t kSniffedBytes = 512;

// What a file that lacks the .tflite identifier seems to be, and what to do about it: a clause such
// as "it seems to be an ONNX model; convert it to .tflite first".
std::string DescribeForeignFile(absl::string_view file);

}  // namespace litefit::tflite
