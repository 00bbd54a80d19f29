#include "core/passes/batch/row_orders.h"

#include <algorithm>
#include <utility>

#include "core/passes/pass.h"

namespace litefit::passes {
namespace {

// Where the picked rows lie, given that the indices, of this shape, take the place of `axis`.
std::optional<Rows> AlongIndices(DimSpan indices, int axis) {
  const auto is_long = [](int64_t size) { return size != 1; };
  if (indices.empty() || std::ranges::count_if(indices, is_long) > 1) return std::nullopt;
  const auto* long_axis = std::ranges::find_if(indices, is_long);
  return Rows{axis +
              static_cast<int>(long_axis == indices.end() ? 0 : long_axis - indices.begin())};
}

// For an op that picks among the rows on `axis` of its first input, the order's rows in its result.
std::optional<OrderedRows> Picked(const Node& node, int axis, int order) {
  const DimSpan indices = node.input(1).shape();
  switch (node.code()) {
    case kGather:
      if (node.option(opt::kBatchDims) != 0) return std::nullopt;
      return OrderedRows{order, AlongIndices(indices, axis)};
    case kGatherNd:
      if (indices.back() != 1) return std::nullopt;
      return OrderedRows{order, AlongIndices(indices.first(indices.size() - 1), 0)};
    case kReverseV2:
      if (!node.input(1).is_constant()) return std::nullopt;
      return OrderedRows{order, Rows{axis}};
    case kSlice:
    case kStridedSlice: {
      const absl::StatusOr<ops::SliceSpec> spec = ops::ReadSlice(node);
      if (!spec.ok() || spec->result_shape != spec->count || spec->count[axis] == kUnknown ||
          spec->begin[axis] == kUnknown) {
        return std::nullopt;
      }
      return OrderedRows{order, Rows{axis}};
    }
    default:
      return std::nullopt;
  }
}

// Whether two orders hold the same rows, as when two tensors are gathered by the same indices.
bool AreSame(const Graph& graph, const RowOrder& a, const RowOrder& b) {
  const Op& one = graph.op(a.pick);
  const Op& other = graph.op(b.pick);
  return a.parent == b.parent && one.code == other.code && AnyOf<kGather, kGatherNd>(one.code) &&
         one.input(1) == other.input(1);
}

class Follower {
 public:
  explicit Follower(const Graph& graph) : graph_(graph) {}

  RowOrders Run(TensorId input, int axis) {
    found_.tensors[input] = {0, Rows{axis}};
    for (const Node& node : ScheduledNodes(graph_)) {
      const std::optional<OrderedRows> result = Follow(node);
      if (!result) continue;
      for (const TensorId output : node.op().outputs) found_.tensors[output] = *result;
    }
    return std::move(found_);
  }

 private:
  std::optional<OrderedRows> Follow(const Node& node) {
    int slot = -1;
    OrderedRows source;
    for (int i = static_cast<int>(node.op().inputs.size()) - 1; i >= 0; --i) {
      const auto found = found_.tensors.find(node.op().inputs[i]);
      if (found == found_.tensors.end()) continue;
      // Rows of two orders have no one length.
      if (slot >= 0 && found->second.order != source.order) return std::nullopt;
      slot = i;
      source = found->second;
    }
    if (slot < 0) lists_.Add(node);
    if (slot < 0 || !IsWellFormed(node)) return std::nullopt;
    if (!source.rows) {
      const bool in_place =
          (ops::IsUnaryElementwise(node.code()) || ops::IsBinaryElementwise(node.code())) &&
          node.output().rank() == node.input(slot).rank();
      return in_place ? std::optional(source) : std::nullopt;
    }
    const Rows rows = *source.rows;
    if (node.code() == kShape) lists_.AddShape(node, rows.axis, rows.per_row());
    if (const std::optional<RowFlow> flow = FollowRows(node, slot, rows, lists_)) {
      return flow->result ? std::optional(OrderedRows{source.order, flow->result}) : std::nullopt;
    }
    if (slot != 0 || rows.per_row() != 1 || !Picked(node, rows.axis, 0)) return std::nullopt;
    return Picked(node, rows.axis, OrderFor({source.order, node.id(), rows.axis}));
  }

  int OrderFor(const RowOrder& order) {
    std::vector<RowOrder>& orders = found_.orders;
    for (int known = 1; known < std::ssize(orders); ++known) {
      if (AreSame(graph_, orders[known], order)) return known;
    }
    orders.push_back(order);
    return static_cast<int>(orders.size()) - 1;
  }

  const Graph& graph_;
  SizeLists lists_;
  RowOrders found_;
};

}  // namespace

RowOrders FollowOrders(const Graph& graph, TensorId input, int axis) {
  return Follower(graph).Run(input, axis);
}

}  // namespace litefit::passes
