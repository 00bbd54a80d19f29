#pragma once

#include "absl/status/statusor.h"
#include "core/ir/model.h"
#include "core/passes/pass.h"

namespace litefit::passes {

bool HasVariables(const ir::Model& model);

// A model that behaves the same, and whose variables are plainer to see. Loops and branches name
// their variables themselves instead of being handed them, and what an init subgraph computes from
// constants is a constant.
absl::StatusOr<ir::Model> NormalizeVariables(ir::Model model, Job& job);

}  // namespace litefit::passes
