#pragma once

// The kernels that a runtime makes of the ops on its GPU. Like a rule, each answer comes from the
// op's neighbourhood alone, so the cost of an edit and of a whole model are sums of the same terms.

#include <cstdint>

#include "core/targets/op_view.h"
#include "core/targets/phone.h"

namespace litefit::targets {

enum class Fusion : uint8_t {
  // It starts a kernel.
  kNone,
  // It is part of another op's kernel, which writes its result in place of that op's.
  kAppended,
  // It is part of a later op's kernel, and its result is never stored.
  kInlined,
  // It does nothing, or has gone into weights or padding. Its result is its operand.
  kDropped,
};

Fusion FusionOf(const OpView& op);

// What the op adds to an inference.
GpuWork WorkOnGpu(const OpView& op, Fusion fusion);

// What the GPU holds for a constant operand.
int64_t HeldBytes(const OpView& op, int slot);

}  // namespace litefit::targets
