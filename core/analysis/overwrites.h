#pragma once

// LiteRT's CPU interpreter lets a reshape share its operand's memory, and lets some ops write their
// result over an operand. Before it allows the second, it counts the readers of that operand and of
// the first tensor to own the memory, but not of the tensors between them:
//
//   sum = ADD(a, b)        takes over the memory of a
//   view = RESHAPE(sum)    shares it
//   MUL(view, c)           overwrites it, though another op has yet to read sum
//
// XNNPACK and the GPU plan their own memory, so the model is right until it runs without them.

#include "core/ir/names.h"

namespace litefit::analysis {

// Whether the op may overwrite its operand in `slot` while another op needs that memory. It does
// not depend on the order of the ops, which a delegate changes.
bool MayOverwrite(const Node& node, int slot);

// Only these slots can be written over.
inline constexpr int kInPlaceSlots = 2;

}  // namespace litefit::analysis
