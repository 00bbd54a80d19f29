#include "core/targets/layout.h"

#include <algorithm>

namespace litefit::targets {

Bhwc ConstantLayout(DimSpan shape) {
  Bhwc layout = {1, 1, 1, 1};
  std::copy_n(shape.rbegin(), std::min(shape.size(), layout.size()), layout.rbegin());
  return layout;
}

bool LinesUp(const Bhwc& layout, DimSpan operand, DimSpan result) {
  return layout == RuntimeLayout(WithRank(operand, std::max(operand.size(), result.size())));
}

bool PartsKeepLayout(DimSpan whole, DimSpan part, int64_t axis) {
  const std::optional<int> normal = NormalAxis(axis, ir::Rank(whole));
  if (!normal) return false;
  Bhwc layout = RuntimeLayout(whole);
  layout[GpuAxis(*normal, ir::Rank(whole))] = 1;
  return layout == RuntimeLayout(part);
}

}  // namespace litefit::targets
