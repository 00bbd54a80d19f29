#pragma once

// Arithmetic on intervals, for the elementwise ops.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "core/ir/names.h"

namespace litefit::analysis {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kLargestHalf = 65504;
// fp16 holds every whole number up to this one.
inline constexpr double kLargestWholeHalf = 2048;
inline constexpr double kSmallestNormalHalf = 0x1p-14;
inline constexpr double kSmallestHalf = 0x1p-24;

// Both ends count, and may be infinite.
struct Interval {
  double least = 0;
  double most = 0;
  // NaN is possible too.
  bool nan = false;

  static Interval Of(double value) {
    return std::isnan(value) ? Interval{.nan = true} : Interval{value, value};
  }

  bool Has(double value) const { return least <= value && value <= most; }
  double magnitude() const { return std::max(-least, most); }
  bool is_finite() const { return !nan && magnitude() < kInfinity; }
  bool operator==(const Interval&) const = default;
};

Interval Hull(const Interval& a, const Interval& b);

// With each end that passes `largest` made infinite.
Interval Overflowed(Interval x, double largest);

// The stored numbers of a constant with plain numeric data. Each constant is read once.
std::optional<Interval> StoredInterval(const Tensor& constant);
// The same with its scales applied.
std::optional<Interval> RealInterval(const Tensor& constant);

// Stored numbers as real ones. There must be scales and zero points.
Interval Dequantized(const Interval& stored, const ir::Quantization& quantization);

// What an op gives for operands in these intervals. Nothing for an op that is not elementwise.
std::optional<Interval> ApplyUnary(const Op& op, const Interval& x);
std::optional<Interval> ApplyBinary(OpCode code, const Interval& a, const Interval& b);
Interval ApplyActivation(ir::Activation activation, const Interval& x);

}  // namespace litefit::analysis
