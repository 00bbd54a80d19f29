#pragma once

// Arithmetic on intervals.

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>

namespace litefit {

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
  bool FitsInt32() const { return least >= INT32_MIN && most <= INT32_MAX; }
  bool operator==(const Interval&) const = default;
};

Interval Hull(const Interval& a, const Interval& b);

// With each end that passes `largest` made infinite.
Interval Overflowed(Interval x, double largest);

// The least that holds all the values.
Interval Spanning(std::initializer_list<double> values, bool nan);

Interval Clamp(const Interval& x, double low, double high);
Interval Abs(const Interval& x);
Interval Square(const Interval& x);
Interval Power(const Interval& base, const Interval& exponent);
// x above 0, and x * slope below.
Interval Leak(const Interval& x, const Interval& slope);
inline Interval operator-(const Interval& x) { return {-x.most, -x.least, x.nan}; }
Interval operator+(const Interval& a, const Interval& b);
inline Interval operator-(const Interval& a, const Interval& b) { return a + -b; }
Interval operator*(const Interval& a, const Interval& b);
Interval operator/(const Interval& a, const Interval& b);

}  // namespace litefit
