#pragma once

#include <cstdint>

#include "core/ir/names.h"
#include "core/passes/batch/plan.h"

namespace litefit::passes {

// The most bytes of intermediate tensors that are alive at once, at the stored shapes. Constants,
// dequantised or not, and the graph's inputs and outputs do not count.
int64_t PeakActivationBytes(const Graph& graph);

// The same, were the plan's batch to have `rows` rows. With `sliced`, its inputs and outputs are
// slices of a larger batch, and count.
int64_t PeakActivationBytes(const Graph& graph, const BatchPlan& plan, int64_t rows, bool sliced);

}  // namespace litefit::passes
