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
  const Dims full = WithRank(shape, ir::Rank(axes_));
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

Value EmitAxiswise(Builder& b, Value x, const std::vector<bool>& touched, DimSpan sizes,
                   EmitInLayout emit) {
  Dims shape = x.shape();
  const int rank = ir::Rank(shape);
  for (int axis = 0; axis < rank;) {
    // Takes on axes for as long as they leave the first axis of the layout alone. One always does.
    Dims kinds(rank, 0);
    Dims after = shape;
    for (; axis < rank; ++axis) {
      if (!touched[axis]) continue;
      kinds[axis] = Layout::kAlone;
      const Layout wider(shape, kinds);
      if (wider.rank() > kGpuRank || wider.Spread(Dims(rank, 1), 0).front() != 0) {
        kinds[axis] = 0;
        break;
      }
      after[axis] = sizes[axis];
    }
    const Layout layout(shape, kinds);
    if (kinds != Dims(rank, 0)) x = emit(b.Reshape(x, layout.Shape(shape)), layout);
    shape = after;
  }
  return x;
}

bool IsPointwise(OpCode code) {
  return ops::IsUnaryElementwise(code) || ops::IsBinaryElementwise(code) ||
         AnyOf<kSelect, kSelectV2, kAddN>(code);
}

Value RebuildPointwise(Builder& b, const Node& node, const Values& operands) {
  if (node.code() == kSelect && operands[0].shape() != operands[1].shape()) {
    return b.EmitAs(node.output().tensor(), kSelectV2, operands);
  }
  return b.Rebuild(node, operands);
}

Values BroadcastOperands(Builder& b, const Node& node) {
  Values operands = node.inputs();
  if (node.code() == kSelect && operands[0].rank() == 1 && node.output().rank() > 1) {
    Dims shape = operands[0].shape();
    shape.resize(node.output().rank(), 1);
    operands[0] = b.Reshape(operands[0], shape);
  }
  return operands;
}

}  // namespace litefit::rewrites
