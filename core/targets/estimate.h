#pragma once

#include "core/targets/runtime.h"

namespace litefit::targets {

// Of the model with its ops where `assessment` has them.
Estimate EstimateModel(const Runtime& runtime, const ir::Model& model, const Assessment& assessment,
                       const Settings& settings);

}  // namespace litefit::targets
