#include "core/rewrites/layout.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace litefit::rewrites {
namespace {

struct Group {
  int64_t kind;
  int64_t size;
  int first_axis;
};

// Of the neighbours that move together, the pair with the fewest elements: GPU textures are
// bounded in each direction. The last axis, which GPUs vectorise, is merged only if it must be.
std::optional<size_t> CheapestMerge(const std::vector<Group>& groups) {
  std::optional<size_t> best;
  int64_t best_size = 0;
  for (size_t i = 0; i + 1 < groups.size(); ++i) {
    if (groups[i].kind == Layout::kAlone || groups[i].kind != groups[i + 1].kind) continue;
    const int64_t size = ir::Times(groups[i].size, groups[i + 1].size);
    if (!best || (i + 2 < groups.size() && size < best_size)) {
      best = i;
      best_size = size;
    }
  }
  return best;
}

}  // namespace

Layout::Layout(DimSpan shape, DimSpan kinds)
    : kinds_(kinds.begin(), kinds.end()), axes_(shape.size(), 0) {
  std::vector<Group> groups;
  int droppable = ir::Rank(shape) - (kGpuRank - 1);
  for (int axis = 0; axis < ir::Rank(shape); ++axis) {
    if (droppable > 0 && shape[axis] == 1 && kinds[axis] != kAlone) {
      axes_[axis] = -1;
      --droppable;
    } else {
      groups.push_back({kinds[axis], shape[axis], axis});
    }
  }
  while (groups.size() >= kGpuRank) {
    const std::optional<size_t> merge = CheapestMerge(groups);
    if (!merge) break;
    groups[*merge].size = ir::Times(groups[*merge].size, groups[*merge + 1].size);
    groups.erase(groups.begin() + static_cast<ptrdiff_t>(*merge) + 1);
  }
  const int count = static_cast<int>(groups.size());
  rank_ = std::max(count, kGpuRank);
  for (int axis = 0, group = 0; axis < ir::Rank(shape); ++axis) {
    if (group + 1 < count && groups[group + 1].first_axis == axis) ++group;
    if (axes_[axis] >= 0) axes_[axis] = rank_ - count + group;
  }
}

Dims Layout::Shape(DimSpan shape) const {
  const Dims full = ir::WithRank(shape, ir::Rank(axes_));
  Dims result(rank_, 1);
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (axes_[axis] >= 0) result[axes_[axis]] = ir::Times(result[axes_[axis]], full[axis]);
  }
  return result;
}

Dims Layout::Spread(DimSpan values, int64_t fill) const {
  Dims result(rank_, fill);
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (kinds_[axis] == kAlone) result[axes_[axis]] = values[axis];
  }
  return result;
}

Dims AlongAxis(int rank, int axis) {
  Dims kinds(rank, 0);
  kinds[axis] = Layout::kAlone;
  return kinds;
}

}  // namespace litefit::rewrites
