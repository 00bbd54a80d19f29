#pragma once

#include "absl/status/status.h"
#include "core/ir/model.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// Infers shapes through every graph, and folds SHAPE and RANK of static tensors together with the
// integer arithmetic on them, which makes more shapes static in turn.
absl::Status InferAndFoldShapes(ir::Model& model, Job& job);

}  // namespace litefit::passes
