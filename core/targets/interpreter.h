#pragma once

// What the interpreter does with a model before any GPU runtime is asked.

#include "core/ir/graph.h"
#include "core/targets/op_view.h"

namespace litefit::targets {

// A case of dynamic-tensor, for an op that calls other graphs.
bool HasDynamicResults(const ir::Op& call, const ir::Model& model);

// Of the ops that a GPU takes, those whose CPU kernel does not get past a float16 operand.
bool RejectsFloat16(ir::OpCode code);

// Hazards, each named after its rule.
bool DynamicTensor(const OpView& op);
bool Float16Kernel(const OpView& op);
bool OverwrittenOnCpu(const OpView& op);
bool SizeOnGpu(const OpView& op);
bool UnknownOpVersion(const OpView& op);
bool ReshapeInt64Shape(const OpView& op);

}  // namespace litefit::targets
