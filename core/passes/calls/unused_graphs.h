#pragma once

#include <vector>

#include "core/ir/model.h"

namespace litefit::passes {

// Drops those of `bodies` that no op runs any more. A runtime would still compile them.
void DropUnusedBodies(const std::vector<int>& bodies, ir::Model& model);

}  // namespace litefit::passes
