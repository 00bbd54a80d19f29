#pragma once

#include "core/ir/model.h"
#include "core/targets/runtime.h"
#include "core/targets/target.h"

namespace litefit::targets {

// Partitions every subgraph, and turns the findings into a verdict.
Assessment AssessModel(const Runtime& runtime, const ir::Model& model, const Settings& settings);

}  // namespace litefit::targets
