#pragma once

// What the interpreter does with a model before any GPU runtime is asked.

#include "core/ir/graph.h"
#include "core/targets/op_view.h"

namespace litefit::targets {

// Whether the tensor is a constant, or one that the interpreter works out from constants and
// shapes while it allocates.
bool KnownAtStartUp(const ir::Graph& graph, ir::TensorId id);

// Hazards, each named after its rule.
bool DynamicTensor(const OpView& op);
bool UnknownOpVersion(const OpView& op);
bool ReshapeInt64Shape(const OpView& op);

}  // namespace litefit::targets
