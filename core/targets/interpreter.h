#pragma once

// What the interpreter does with a model before any GPU runtime is asked.

#include "core/ir/names.h"
#include "core/targets/op_view.h"
#include "core/targets/runtime.h"

namespace litefit::targets {

bool IsUnknownVersion(const Op& op, ops::Interpreter interpreter);

// A case of dynamic-tensor, for an op that calls other graphs.
bool HasDynamicResults(const Op& call, const ir::Model& model);

// Whether the CPU's kernel turns down the op when the model starts.
bool IsRejected(const Node& node, const ir::Model& model);

// What fails a model wherever its ops are placed.
absl::Span<const Hazard> InterpreterHazards();

// Hazards, each named after its rule.
bool OverwrittenOnCpu(const OpView& op);
bool SizeOnGpu(const OpView& op);

}  // namespace litefit::targets
