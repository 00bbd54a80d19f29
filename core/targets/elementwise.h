#pragma once

// How the runtimes classify elementwise ops.

#include "core/ops/traits.h"
#include "core/targets/op_view.h"

namespace litefit::targets {

// Two operands that broadcast.
inline bool IsBinaryCode(OpCode code) {
  return code == kAddN || code == kStablehloShiftLeft ||
         (ops::IsBinaryElementwise(code) && code != kPrelu);
}
inline bool IsBinary(const OpView& op) { return IsBinaryCode(op.code()); }

// The slot of a binary op's only constant operand, or -1 if it has none or two.
int ConstantSlot(const OpView& op);

// The slot of the operand that a binary op's kernel reads first: the runtime one beside a
// constant, and for ADD and MUL the second if the first fits inside it.
int FirstOperand(const OpView& op);

// Whether the result has the same layout on the GPU as the first operand.
bool KeepsLayout(const OpView& op);

// Whether the op can be appended to the kernel of its first operand's producer.
bool IsLinkable(const OpView& op);

// Linkable, and of one runtime tensor.
bool IsSimpleElementwise(const OpView& op);

}  // namespace litefit::targets
