#include "core/rewrites/savings/parts.h"

#include <algorithm>

namespace litefit::rewrites {

Dims SizesAlong(const Values& parts, int axis) {
  Dims sizes;
  for (const Value& part : parts) sizes.push_back(part.dim(axis));
  return sizes;
}

Values SplitInto(Builder& b, Value whole, int axis, DimSpan sizes) {
  const Value along = b.Scalar(Type::kI32, axis);
  const Attributes count = {opt::kNumSplits(std::ssize(sizes))};
  return std::ranges::count(sizes, sizes.front()) == std::ssize(sizes)
             ? b.EmitAll(kSplit, {along, whole}, count)
             : b.EmitAll(kSplitV, {whole, b.Ints(sizes), along}, count);
}

}  // namespace litefit::rewrites
