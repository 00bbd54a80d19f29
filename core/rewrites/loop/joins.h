#pragma once

#include "core/ir/graph.h"
#include "core/rewrites/request.h"

namespace litefit::rewrites {

// Whether some chosen target refuses the op, but takes real work both just before it and just
// after it, so that moving it to the GPU would join two partitions.
bool SeparatesPartitions(const ir::Graph& graph, ir::OpId op, const Request& request);

}  // namespace litefit::rewrites
