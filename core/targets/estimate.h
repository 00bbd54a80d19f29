#pragma once

#include "core/targets/runtime.h"

namespace litefit::targets {

// About the size of its file.
int64_t StoredBytes(const ir::Model& model);

// Of the model with its ops where `assessment` has them.
Estimate EstimateModel(const Runtime& runtime, const ir::Model& model, const Assessment& assessment,
                       const Settings& settings);

}  // namespace litefit::targets
