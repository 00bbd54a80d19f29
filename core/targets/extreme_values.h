#pragma once

// Kernels that go wrong at particular values. These hazards apply where a model's own constants
// lead to such values; see OrdinaryRange.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

// Whether the op's data reaches minus infinity, in the precision that the GPU computes in.
bool ReadsMinusInfinity(const OpView& op);
// Whether a SOFTMAX's logits may all lie so far below its spare channels that the exponential of
// those overflows. That is known where constants or the caller's inputs put them there. How low a
// layer takes them, the file does not say.
enum class LowLogits : uint8_t { kNever, kUnproven, kKnown };
LowLogits LogitsBelowSpare(const OpView& op);
// The value of a PADV2 is printed into its kernel's text, unless the op is merged into a pool.
bool PrintsPadValue(const OpView& op);

bool MaxPoolFloor(const OpView& op);
bool PadValueInfinite(const OpView& op);
bool PadValueRounded(const OpView& op);

}  // namespace litefit::targets::hazards
