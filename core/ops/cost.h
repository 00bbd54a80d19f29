#pragma once

#include <cstdint>

#include "core/ir/names.h"

namespace litefit::ops {

// Keeps a sum over millions of ops within int64, whatever shapes a file claims.
inline constexpr int64_t kMaxCostPerOp = int64_t{1} << 38;

// What some ops do before any fusion, at the stored shapes; or the difference between two such
// counts. core/targets/phone.h turns them into time.
struct Cost {
  // Per inference.
  int64_t bytes_moved = 0;
  int64_t multiply_adds = 0;
  int64_t constant_bytes = 0;
  int64_t ops = 0;

  Cost& operator+=(const Cost& other);
  Cost& operator-=(const Cost& other);
};

int64_t MultiplyAdds(const Node& node);

// Leaves out constant_bytes, since ops share constants.
Cost CostOf(const Node& node);

// What the edits since `mark` add, without constant_bytes.
Cost CostSince(const Graph& graph, const Graph::Mark& mark);

}  // namespace litefit::ops
