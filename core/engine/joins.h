#pragma once

#include "core/ir/names.h"
#include "core/targets/target.h"

namespace litefit::engine {

// Whether the target refuses the op, but takes real work both just before it and just after it, so
// that moving it to the GPU would join two partitions.
bool SeparatesPartitions(const Graph& graph, OpId op, const targets::Target& target,
                         const targets::Settings& settings);

}  // namespace litefit::engine
