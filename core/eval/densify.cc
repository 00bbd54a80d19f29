#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "core/base/status.h"
#include "core/eval/fold.h"
#include "core/ir/names.h"

namespace litefit::eval {
namespace {

// A sparse tensor is a tree with one level per axis, and one more per blocked axis.
constexpr size_t kMaxLevels = 16;

absl::Status Malformed() { return BadInput("a sparse constant's index is malformed"); }

// For each level: how many coordinates it has, and how far one step moves in the dense tensor.
struct Geometry {
  Dims extents;
  Dims strides;
};

absl::StatusOr<Geometry> FindGeometry(const Dims& shape, const ir::Sparsity& sparsity) {
  const size_t count = shape.size() + sparsity.block_map.size();
  std::vector<int32_t> axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  if (count > kMaxLevels || sparsity.levels.size() != count ||
      !std::ranges::is_permutation(sparsity.traversal_order, axes)) {
    return Malformed();
  }
  Geometry by_axis{shape, ir::Strides(shape)};
  for (const int32_t axis : sparsity.block_map) {
    const auto level = std::ranges::find(sparsity.traversal_order, ir::Rank(by_axis.extents));
    const int64_t block = sparsity.levels[level - sparsity.traversal_order.begin()].dense_size;
    if (axis < 0 || axis >= ir::Rank(shape) || block <= 0 || by_axis.extents[axis] % block != 0) {
      return Malformed();
    }
    const int64_t stride = by_axis.strides[axis];
    by_axis.extents.push_back(block);
    by_axis.strides.push_back(stride);
    by_axis.extents[axis] /= block;
    by_axis.strides[axis] = stride * block;
  }
  Geometry by_level;
  for (const int32_t axis : sparsity.traversal_order) {
    by_level.extents.push_back(by_axis.extents[axis]);
    by_level.strides.push_back(by_axis.strides[axis]);
  }
  return by_level;
}

class Scatter {
 public:
  Scatter(const Tensor& sparse, Geometry geometry)
      : sparse_(sparse),
        geometry_(std::move(geometry)),
        width_(ByteWidth(sparse.type)),
        dense_(StoredBytes(sparse), '\0') {}

  // Copies the subtree of the `node`th node of a level, whose first element is at `offset`.
  bool Visit(size_t level, int64_t node, int64_t offset) {
    if (level == geometry_.extents.size()) {
      if (std::cmp_greater((node + 1) * width_, sparse_.data.size())) return false;
      std::memcpy(&dense_[offset * width_], sparse_.data.data() + node * width_, width_);
      return true;
    }
    const ir::Sparsity::Level& layout = sparse_.sparsity->levels[level];
    const int64_t extent = geometry_.extents[level];
    if (!layout.dense && node + 1 >= std::ssize(layout.segments)) return false;
    const int64_t begin = layout.dense ? node * extent : layout.segments[node];
    const int64_t end = layout.dense ? begin + extent : layout.segments[node + 1];
    if (begin < 0 || end - begin > extent || (!layout.dense && end > std::ssize(layout.indices))) {
      return false;
    }
    for (int64_t child = begin; child < end; ++child) {
      const int64_t at = layout.dense ? child - begin : layout.indices[child];
      if (at < 0 || at >= extent) return false;
      if (!Visit(level + 1, child, offset + at * geometry_.strides[level])) return false;
    }
    return true;
  }

  std::string TakeDense() { return std::move(dense_); }

 private:
  const Tensor& sparse_;
  Geometry geometry_;
  int64_t width_;
  std::string dense_;
};

}  // namespace

absl::StatusOr<Tensor> Densify(const Tensor& sparse) {
  if (!sparse.sparsity || !sparse.is_static() || ByteWidth(sparse.type) == 0 ||
      ElementCount(sparse.shape) == 0) {
    return Malformed();
  }
  ASSIGN_OR_RETURN(Geometry geometry, FindGeometry(sparse.shape, *sparse.sparsity));
  Scatter scatter(sparse, std::move(geometry));
  if (!scatter.Visit(0, 0, 0)) return Malformed();
  return MakeConstant(sparse.type, sparse.shape, Buffer::Own(scatter.TakeDense()));
}

}  // namespace litefit::eval
