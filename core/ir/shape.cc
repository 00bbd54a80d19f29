#include "core/ir/shape.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace litefit::ir {

Dims Strides(DimSpan shape) {
  Dims strides(shape.size(), 1);
  for (int axis = Rank(shape) - 2; axis >= 0; --axis) {
    strides[axis] = Times(strides[axis + 1], shape[axis + 1]);
  }
  return strides;
}

Dims WithRank(DimSpan shape, int rank) {
  Dims lifted(std::max(rank, Rank(shape)), 1);
  std::ranges::copy_backward(shape, lifted.end());
  return lifted;
}

Dims AroundAxis(DimSpan shape, int axis) {
  return {1, ElementCount(shape.first(axis)), shape[axis], ElementCount(shape.subspan(axis + 1))};
}

Dims Iota(int64_t count) {
  Dims all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Dims Inverse(DimSpan order) {
  Dims back(order.size());
  for (int axis = 0; axis < Rank(order); ++axis) back[order[axis]] = axis;
  return back;
}

Dims Concat(std::initializer_list<DimSpan> parts) {
  Dims joined;
  for (const DimSpan part : parts) joined.insert(joined.end(), part.begin(), part.end());
  return joined;
}

bool Compatible(DimSpan a, DimSpan b) {
  return std::ranges::equal(a, b, [](int64_t x, int64_t y) { return x == y || x < 0 || y < 0; });
}

std::optional<Dims> Broadcast(DimSpan a, DimSpan b) {
  Dims result = WithRank(a, Rank(b));
  const Dims other = WithRank(b, Rank(a));
  for (size_t axis = 0; axis < result.size(); ++axis) {
    const int64_t x = result[axis];
    const int64_t y = other[axis];
    if (x == 1 || (x < 0 && y != 1)) {
      result[axis] = y;
    } else if (y != 1 && y >= 0 && y != x) {
      return std::nullopt;
    }
  }
  return result;
}

std::optional<int> NormalAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) return std::nullopt;
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

std::string ToString(DimSpan shape) {
  const auto append = [](std::string* out, int64_t dim) {
    absl::StrAppend(out, dim < 0 ? "?" : absl::StrCat(dim));
  };
  return absl::StrCat("[", absl::StrJoin(shape, ",", append), "]");
}

}  // namespace litefit::ir
