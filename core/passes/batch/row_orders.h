#pragma once

// Follows the rows of an input through the ops that pick among them.

#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ir/names.h"
#include "core/passes/batch/rows.h"

namespace litefit::passes {

// A choice of rows, in some order. Order 0 is the input's own.
struct RowOrder {
  int parent = 0;
  // The op that picks from the parent's rows, along `axis` of its first input.
  OpId pick = kNoOp;
  int axis = 0;
};

struct OrderedRows {
  int order = 0;
  // Nothing where a gather has spread the rows over several axes, or taken a single one.
  std::optional<Rows> rows;
};

struct RowOrders {
  // Each after its parent.
  std::vector<RowOrder> orders = {{}};
  // The tensors whose rows could be followed.
  absl::flat_hash_map<TensorId, OrderedRows> tensors;
};

RowOrders FollowOrders(const Graph& graph, TensorId input, int axis);

}  // namespace litefit::passes
