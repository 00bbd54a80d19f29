#pragma once

// Some kernels work in another layout than their tensors have, so the runtime puts reshapes around
// them. Those merge with the model's own.

#include "core/targets/layout.h"
#include "core/targets/op_view.h"

namespace litefit::targets {

// In which the op's kernel reads a runtime operand.
Bhwc LayoutRead(const OpView& op, int slot);
// In which it writes its results.
Bhwc LayoutWritten(const OpView& op);

}  // namespace litefit::targets
