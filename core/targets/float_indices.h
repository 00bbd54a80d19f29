#pragma once

// Indices that pass through a float, which fp16 holds exactly only up to 2048.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

// The ops that the hazard concerns.
bool MayHoldIndices(OpCode code);
bool Fp16Index(const OpView& op);

}  // namespace litefit::targets::hazards
