#pragma once

#include <vector>

#include "absl/types/span.h"
#include "core/ir/names.h"
#include "core/targets/target.h"

namespace litefit::targets {

// The ops that go to the GPU, by OpId like `accepted`. The interpreter cuts the graph into runs
// that alternate between accepted and refused ops, each taking every op of its kind that is ready.
// The runtimes take the one accepted run with the most ops.
Assessment::Placement Partition(const Graph& graph, absl::Span<const OpId> schedule,
                                const std::vector<bool>& accepted);

}  // namespace litefit::targets
