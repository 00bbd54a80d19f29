#pragma once

#include "core/ir/model.h"
#include "core/targets/runtime.h"
#include "core/targets/target.h"

namespace litefit::targets {

// Partitions every subgraph, and turns the findings into a verdict.
Assessment AssessModel(const Runtime& runtime, const ir::Model& model, const Settings& settings);

// Adds the fatal and wrong findings of another build of the runtime, and lowers the verdict to
// suit.
void AddHazardsOf(const Assessment& other, Assessment& assessment);

}  // namespace litefit::targets
