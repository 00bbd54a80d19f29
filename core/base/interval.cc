#include "core/base/interval.h"

#include <optional>

namespace litefit {

Interval Hull(const Interval& a, const Interval& b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most), a.nan || b.nan};
}

Interval Overflowed(Interval x, double largest) {
  if (x.least < -largest) x.least = -kInfinity;
  if (x.most > largest) x.most = kInfinity;
  return x;
}

Interval Spanning(std::initializer_list<double> values, bool nan) {
  std::optional<Interval> all;
  for (const double value : values) {
    nan |= std::isnan(value);
    if (!std::isnan(value)) all = Hull(all.value_or(Interval::Of(value)), Interval::Of(value));
  }
  Interval result = all.value_or(Interval());
  result.nan = nan;
  return result;
}

Interval Clamp(const Interval& x, double low, double high) {
  return {std::clamp(x.least, low, high), std::clamp(x.most, low, high), x.nan};
}

Interval Abs(const Interval& x) {
  return {x.Has(0) ? 0 : std::min(std::abs(x.least), std::abs(x.most)), x.magnitude(), x.nan};
}

Interval Square(const Interval& x) {
  const Interval size = Abs(x);
  return {size.least * size.least, size.most * size.most, x.nan};
}

Interval Power(const Interval& base, const Interval& exponent) {
  const bool whole = exponent.least == exponent.most && exponent.most == std::trunc(exponent.most);
  const Interval size = Abs(base);
  const Interval power =
      Spanning({std::pow(size.least, exponent.least), std::pow(size.least, exponent.most),
                std::pow(size.most, exponent.least), std::pow(size.most, exponent.most)},
               base.nan || exponent.nan || (base.least < 0 && !whole));
  const bool even = whole && std::fmod(exponent.most, 2) == 0;
  return base.least >= 0 || even ? power : Hull(power, -power);
}

Interval Leak(const Interval& x, const Interval& slope) {
  return Hull(Clamp(x, 0, kInfinity), Clamp(x, -kInfinity, 0) * slope);
}

Interval operator+(const Interval& a, const Interval& b) {
  const bool cancels = std::isnan(a.least + b.most) || std::isnan(a.most + b.least);
  const auto sum = [](double x, double y, double otherwise) {
    return std::isnan(x + y) ? otherwise : x + y;
  };
  return {sum(a.least, b.least, -kInfinity), sum(a.most, b.most, kInfinity),
          a.nan || b.nan || cancels};
}

Interval operator*(const Interval& a, const Interval& b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const bool undefined =
      (a.Has(0) && b.magnitude() == kInfinity) || (b.Has(0) && a.magnitude() == kInfinity);
  return Spanning({times(a.least, b.least), times(a.least, b.most), times(a.most, b.least),
                   times(a.most, b.most)},
                  a.nan || b.nan || undefined);
}

Interval operator/(const Interval& a, const Interval& b) {
  if (!b.Has(0)) return a * Spanning({1 / b.least, 1 / b.most}, b.nan);
  if (a.magnitude() == 0) return {.nan = true};
  return {-kInfinity, kInfinity, a.nan || b.nan || a.Has(0)};
}

}  // namespace litefit
