#include "core/analysis/interval.h"

#include "core/ir/names.h"
#include "core/ops/options.h"
#include "core/ops/traits.h"

namespace litefit::analysis {
namespace {

// The least values of these functions.
constexpr double kLowestGelu = -0.18;
constexpr double kLowestHardSwish = -0.375;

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

template <typename Function>
Interval Monotonic(const Interval& x, const Function& f) {
  return Spanning({f(x.least), f(x.most)}, x.nan);
}

// For a function that gives NaN below 0.
template <typename Function>
Interval OfNonNegative(const Interval& x, const Function& f) {
  if (x.most < 0) return {.nan = true};
  return Monotonic({std::max(x.least, 0.0), x.most, x.nan || x.least < 0}, f);
}

Interval Clamp(const Interval& x, double low, double high) {
  return Monotonic(x, [&](double value) { return std::clamp(value, low, high); });
}

Interval Abs(const Interval& x) {
  return {x.Has(0) ? 0 : std::min(std::abs(x.least), std::abs(x.most)), x.magnitude(), x.nan};
}

Interval Square(const Interval& x) {
  return Monotonic(Abs(x), [](double value) { return value * value; });
}

Interval Negate(const Interval& x) { return {-x.most, -x.least, x.nan}; }

Interval Add(const Interval& a, const Interval& b) {
  const bool cancels = std::isnan(a.least + b.most) || std::isnan(a.most + b.least);
  const auto sum = [](double x, double y, double otherwise) {
    return std::isnan(x + y) ? otherwise : x + y;
  };
  return {sum(a.least, b.least, -kInfinity), sum(a.most, b.most, kInfinity),
          a.nan || b.nan || cancels};
}

Interval Multiply(const Interval& a, const Interval& b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const bool undefined =
      (a.Has(0) && b.magnitude() == kInfinity) || (b.Has(0) && a.magnitude() == kInfinity);
  return Spanning({times(a.least, b.least), times(a.least, b.most), times(a.most, b.least),
                   times(a.most, b.most)},
                  a.nan || b.nan || undefined);
}

Interval Divide(const Interval& a, const Interval& b) {
  if (!b.Has(0)) return Multiply(a, Monotonic(b, [](double value) { return 1 / value; }));
  if (a.magnitude() == 0) return {.nan = true};
  return {-kInfinity, kInfinity, a.nan || b.nan || a.Has(0)};
}

Interval Power(const Interval& base, const Interval& exponent) {
  const bool whole = exponent.least == exponent.most && exponent.most == std::trunc(exponent.most);
  const Interval size = Abs(base);
  const Interval power =
      Spanning({std::pow(size.least, exponent.least), std::pow(size.least, exponent.most),
                std::pow(size.most, exponent.least), std::pow(size.most, exponent.most)},
               base.nan || exponent.nan || (base.least < 0 && !whole));
  const bool even = whole && std::fmod(exponent.most, 2) == 0;
  return base.least >= 0 || even ? power : Hull(power, Negate(power));
}

// For a function that is at most x above 0, and at least `lowest` below.
Interval Rectified(const Interval& x, double lowest) {
  return {x.least < 0 ? lowest : 0, std::max(x.most, 0.0), x.nan || x.least == -kInfinity};
}

Interval Leak(const Interval& x, const Interval& slope) {
  return Hull(Clamp(x, 0, kInfinity), Multiply(Clamp(x, -kInfinity, 0), slope));
}

}  // namespace

Interval Hull(const Interval& a, const Interval& b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most), a.nan || b.nan};
}

Interval Overflowed(Interval x, double largest) {
  if (x.least < -largest) x.least = -kInfinity;
  if (x.most > largest) x.most = kInfinity;
  return x;
}

std::optional<Interval> StoredInterval(const Tensor& constant) {
  const std::optional<ir::Extremes> extremes = ir::ReadExtremes(constant);
  if (!extremes) return std::nullopt;
  return Interval{extremes->least, extremes->most, extremes->nan};
}

std::optional<Interval> RealInterval(const Tensor& constant) {
  const std::optional<Interval> stored = StoredInterval(constant);
  const ir::Quantization* quantization = constant.quantization.get();
  if (!stored || quantization == nullptr || ir::IsFloat(constant.type)) return stored;
  if (quantization->opaque || quantization->scales.empty() || quantization->zero_points.empty()) {
    return std::nullopt;
  }
  return Dequantized(*stored, *quantization);
}

Interval Dequantized(const Interval& stored, const ir::Quantization& quantization) {
  const auto [low_zero, high_zero] = std::ranges::minmax(quantization.zero_points);
  const auto [low_scale, high_scale] = std::ranges::minmax(quantization.scales);
  return Multiply(Add(stored, {-1.0 * high_zero, -1.0 * low_zero}), {low_scale, high_scale});
}

std::optional<Interval> ApplyUnary(const Op& op, const Interval& x) {
  switch (op.code) {
    case kAbs:
      return Abs(x);
    case kNeg:
      return Negate(x);
    case kSquare:
      return Square(x);
    case kCast:
    case kDequantize:
    case kQuantize:
      return x;
    case kCeil:
    case kFloor:
    case kRound:
      return Interval{std::floor(x.least), std::ceil(x.most), x.nan};
    case kSign:
      return Monotonic(x, [](double value) { return value == 0 ? 0 : std::copysign(1, value); });
    case kSin:
      return x.magnitude() == 0 ? x : Interval{-1, 1, !x.is_finite()};
    case kCos:
      return Interval{-1, 1, !x.is_finite()};
    case kExp:
      return Monotonic(x, [](double value) { return std::exp(value); });
    case kLog:
      return OfNonNegative(x, [](double value) { return std::log(value); });
    case kSqrt:
      return OfNonNegative(x, [](double value) { return std::sqrt(value); });
    case kRsqrt:
      return OfNonNegative(x, [](double value) { return 1 / std::sqrt(std::abs(value)); });
    case kTanh:
      return Monotonic(x, [](double value) { return std::tanh(value); });
    case kLogistic:
      return Monotonic(x, [](double value) { return 1 / (1 + std::exp(-value)); });
    case kElu:
      return Monotonic(x, [](double value) { return value < 0 ? std::expm1(value) : value; });
    case kGelu:
      return Rectified(x, kLowestGelu);
    case kHardSwish:
      return Rectified(x, kLowestHardSwish);
    case kLeakyRelu:
      return Leak(x, Interval::Of(op.attributes.Get(opt::kAlpha)));
    case kRelu:
      return Clamp(x, 0, kInfinity);
    case kRelu0To1:
      return Clamp(x, 0, 1);
    case kRelu6:
      return Clamp(x, 0, 6);
    case kReluN1To1:
      return Clamp(x, -1, 1);
    case kLogicalNot:
      return Interval{0, 1};
    default:
      return std::nullopt;
  }
}

std::optional<Interval> ApplyBinary(OpCode code, const Interval& a, const Interval& b) {
  if (ops::IsComparison(code) || code == kLogicalAnd || code == kLogicalOr) return Interval{0, 1};
  const bool nan = a.nan || b.nan;
  switch (code) {
    case kAdd:
    case kAddN:
      return Add(a, b);
    case kSub:
      return Add(a, Negate(b));
    case kMul:
      return Multiply(a, b);
    case kDiv:
      return Divide(a, b);
    case kFloorDiv: {
      const Interval quotient = Divide(a, b);
      return Interval{std::floor(quotient.least), quotient.most, quotient.nan};
    }
    case kFloorMod:
      return Interval{std::min(b.least, 0.0), std::max(b.most, 0.0),
                      !a.is_finite() || b.nan || b.Has(0)};
    case kMaximum:
      return Interval{std::max(a.least, b.least), std::max(a.most, b.most), nan};
    case kMinimum:
      return Interval{std::min(a.least, b.least), std::min(a.most, b.most), nan};
    case kPow:
      return Power(a, b);
    case kPrelu:
      return Leak(a, b);
    case kSquaredDifference:
      return Square(Add(a, Negate(b)));
    default:
      return std::nullopt;
  }
}

Interval ApplyActivation(ir::Activation activation, const Interval& x) {
  if (activation == ir::Activation::kRelu) return Clamp(x, 0, kInfinity);
  if (activation == ir::Activation::kRelu6) return Clamp(x, 0, 6);
  return activation == ir::Activation::kReluN1To1 ? Clamp(x, -1, 1) : x;
}

}  // namespace litefit::analysis
