#pragma once

#include <cstdint>

#include "core/ir/names.h"

namespace litefit::ops {

// What some ops cost, at the stored shapes; or the difference between two such costs.
struct Cost {
  // Per inference.
  int64_t bytes_moved = 0;
  int64_t multiply_adds = 0;
  int64_t constant_bytes = 0;
  int64_t ops = 0;

  Cost& operator+=(const Cost& other);
  Cost& operator-=(const Cost& other);
  // One number to compare by.
  double Weight() const;
};

// Leaves out constant_bytes, since ops share constants.
Cost CostOf(const Node& node);

// Of every live op, and of the constants that they read.
Cost CostOf(const Graph& graph);
// What the edits since `mark` add, without constant_bytes.
Cost CostSince(const Graph& graph, const Graph::Mark& mark);

}  // namespace litefit::ops
