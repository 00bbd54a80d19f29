#include "core/targets/elementwise.h"

#include "core/ops/traits.h"
#include "core/targets/layout.h"

namespace litefit::targets {

int ConstantSlot(const OpView& op) {
  if (!IsBinary(op) || op.constant(0) == op.constant(1)) return -1;
  return op.constant(0) ? 0 : 1;
}

int FirstOperand(const OpView& op) {
  if (!IsBinary(op)) return 0;
  if (const int slot = ConstantSlot(op); slot >= 0) return 1 - slot;
  if (!op.Is(kAdd, kAddN, kMul)) return 0;
  const Bhwc left = RuntimeLayout(op.shape(0));
  const Bhwc right = RuntimeLayout(op.shape(1));
  return left[1] <= right[1] && left[2] <= right[2] && left[kChannels] == right[kChannels] ? 1 : 0;
}

bool KeepsLayout(const OpView& op) {
  return RuntimeLayout(op.shape(0)) == RuntimeLayout(op.out_shape());
}

bool IsLinkable(const OpView& op) {
  if (ops::IsUnaryElementwise(op.code()) || op.Is(kPrelu)) return !op.constant(0);
  return IsBinary(op) && RuntimeLayout(op.shape(FirstOperand(op))) == RuntimeLayout(op.out_shape());
}

bool IsSimpleElementwise(const OpView& op) {
  const bool squared = IsBinary(op) && op.op().input(0) == op.op().input(1);
  return IsLinkable(op) && (op.RuntimeInputs() == 1 || squared);
}

}  // namespace litefit::targets
