#pragma once

// The OpenGL back end pastes the text of a shader into that of an elementwise op which alone reads
// its result.

#include <optional>

#include "core/targets/op_view.h"

namespace litefit::targets::shaders {

// The op whose shader computes this operand inside the op's own.
std::optional<OpView> FusedWriter(const OpView& op, int slot);

bool FusesIntoReader(const OpView& op);

// The delegate rounds a quantised result for its readers, with an elementwise op of its own.
bool FusesIntoRounding(const OpView& op);

// By the op's shader and those that are fused into it. It stops counting a little above 16.
int BoundBuffers(const OpView& op);

}  // namespace litefit::targets::shaders
