#pragma once

// What is known of the values of an integer tensor, from the ops that make it.

#include <cstdint>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "core/ir/names.h"

namespace litefit::analysis {

// Both ends count. Doubles are exact over int32, and only there does the answer matter.
struct Range {
  double least = 0;
  double most = 0;

  bool FitsInt32() const { return least >= INT32_MIN && most <= INT32_MAX; }
};

// The operands whose elements an op passes on unchanged; none if it does anything else.
Values MovedOperands(const Node& node);

// Remembers its answers, so the graph's existing ops must not change while it lives.
class Ranges {
 public:
  // At worst, the whole range of the type.
  Range Of(Value value) { return Of(value, 0); }

 private:
  Range Of(Value value, int depth);
  std::optional<Range> FromProducer(Value value, int depth);

  absl::flat_hash_map<TensorId, Range> known_;
};

}  // namespace litefit::analysis
