#pragma once

// The tensors that carry an attention mask's huge numbers, and the ops at which those end.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "absl/status/statusor.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// From here on, a number is taken for a mask. One that fits fp16 must still rank below one that
// does not.
inline constexpr double kHugeNumber = 4096;

// The CPU's own ADD turns an infinity into the largest float, so the two are one mask.
inline double MaskSize(double number) {
  return std::min<double>(std::abs(number), std::numeric_limits<float>::max());
}

bool IsHuge(Value value);

struct MaskRegion {
  // Each softmax and comparison that reads one of the tensors.
  std::vector<Node> ends;
  // The huge magnitudes in the constants, least first.
  std::vector<double> magnitudes;
};

// All that is joined to `start`, so that layers which share a mask still do afterwards.
absl::StatusOr<MaskRegion> FindMaskRegion(Value start);

// A SOFTMAX, or the EXP(x - REDUCE_MAX(x)) with which one is spelt out along another axis.
bool IsSoftmax(const Node& node);

// Whether the value is made of flags, whole numbers or inputs alone, as a mask's 0s and 1s are.
bool IsMadeOfFlags(Value value);

}  // namespace litefit::rewrites
