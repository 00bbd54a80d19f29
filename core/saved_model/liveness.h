#pragma once

#include <vector>

#include "core/saved_model/body.h"
#include "core/saved_model/variables.h"

namespace litefit::saved_model {

// For each node of `graph`, whether the values of its results depend on that node. Unlike
// NeededInOrder, it sees that a loop or a branch may take a value and make nothing of it.
std::vector<bool> LiveNodes(const Body& graph, const FrozenFunctions& functions);

}  // namespace litefit::saved_model
