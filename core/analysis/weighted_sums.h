#pragma once

// The bounds of convolutions and matrix products.

#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "core/analysis/range.h"
#include "core/ir/names.h"

namespace litefit::analysis {

// Where such an op has its operands. A bias may be missing.
struct ProductSlots {
  int data = 0;
  int weights = 1;
  int bias = 2;
};
std::optional<ProductSlots> SlotsOfProduct(OpCode code);

struct WeightedSum {
  // Before any activation.
  Interval range;
  // Of any partial sum, which some GPUs hold in fp16 too.
  double peak = 0;
  // As in ir::Bounds.
  float fill = 1;
  bool reached = false;
};

// Reads every weight. Nothing if the operands are not as the op needs them.
std::optional<WeightedSum> BoundWeightedSum(const Node& node,
                                            absl::FunctionRef<ir::Bounds(Value)> of_operand);

// The real sum of the weights of each of a product's first output channels, at most `count`. Empty
// unless the weights are stored as plain numbers.
std::vector<double> FirstChannelSums(const Node& node, int64_t count);

}  // namespace litefit::analysis
