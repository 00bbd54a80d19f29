#pragma once

#include "core/ir/model.h"
#include "core/targets/runtime.h"
#include "core/targets/target.h"

namespace litefit::targets {

// Partitions every subgraph, and turns the findings into a verdict. With `resized`, the dynamic
// dimensions have their second size.
Assessment AssessModel(const Runtime& runtime, const ir::Model& model, const Settings& settings,
                       bool resized = false);

// Adds the fatal and wrong findings of another build or size, and lowers the verdict to
// suit.
void AddHazardsOf(const Assessment& other, Assessment& assessment);

}  // namespace litefit::targets
