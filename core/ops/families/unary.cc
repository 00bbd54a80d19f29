// Functions of one number, applied to each element.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

double Elu(double x) { return x < 0 ? std::expm1(x) : x; }

double Activate(const Node& node, double x) {
  if (node.code() == kElu) return Elu(x);
  if (node.code() == kHardSwish) return x * std::clamp(x + 3, 0.0, 6.0) / 6;
  if (node.code() == kLeakyRelu) return x > 0 ? x : x * node.option(opt::kAlpha);
  if (!node.option(opt::kApproximate)) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

Reader ActivationReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return MapReader(node, inputs, [node](double x) { return Activate(node, x); });
}

Interval Monotonic(const OperandRanges& x) {
  const auto formula = DefOf(x.op.code).formula;
  return Spanning({formula({x.a.least}), formula({x.a.most})}, x.a.nan);
}

Interval Even(const OperandRanges& x) { return Monotonic({x.op, Abs(x.a)}); }

// For a function that gives NaN below 0.
Interval OfNonNegative(const OperandRanges& x) {
  if (x.a.most < 0) return {.nan = true};
  return Monotonic(
      {x.op, {std::max(0.0, x.a.least), std::abs(x.a.most), x.a.nan || x.a.least < 0}});
}

Interval Rounded(const OperandRanges& x) {
  return {std::floor(x.a.least), std::ceil(x.a.most), x.a.nan};
}

Interval Wave(const OperandRanges& x) {
  return x.op.code == kSin && x.a.magnitude() == 0 ? x.a : Interval{-1, 1, !x.a.is_finite()};
}

Interval EluRange(const OperandRanges& x) { return {Elu(x.a.least), Elu(x.a.most), x.a.nan}; }

// GELU and HARD_SWISH are at most x above 0, and have a least value below.
Interval Rectified(const OperandRanges& x) {
  const double lowest = x.op.code == kGelu ? -0.18 : -0.375;
  return {x.a.least < 0 ? lowest : 0, std::max(x.a.most, 0.0), x.a.nan || x.a.least == -kInfinity};
}

Interval LeakyRange(const OperandRanges& x) {
  return Leak(x.a, Interval::Of(x.op.attributes.Get(opt::kAlpha)));
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kAbs, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 5, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::abs(x[0]); }, .range = Even},
    {.code = kCeil, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::ceil(x[0]); }, .range = Rounded},
    {.code = kCos, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::cos(x[0]); }, .formula_rounds = true, .range = Wave},
    {.code = kElu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}, .range = EluRange},
    {.code = kExp, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 2}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::exp(x[0]); }, .formula_rounds = true,
     .range = Monotonic},
    {.code = kFloor, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::floor(x[0]); }, .range = Rounded},
    {.code = kGelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 2, .i8 = 2}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}, .range = Rectified},
    {.code = kHardSwish, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}, .range = Rectified},
    {.code = kLeakyRelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1, .i16 = 2}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}, .range = LeakyRange},
    {.code = kLog, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 2}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::log(x[0]); }, .formula_rounds = true,
     .range = OfNonNegative},
    {.code = kLogicalNot, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.boolean = 1},
     .formula = [](Numbers x) { return Truth(x[0] == 0); }, .range = Flags},
    {.code = kLogistic, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return 1 / (1 + std::exp(-x[0])); },
     .formula_rounds = true, .range = Monotonic},
    {.code = kNeg, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1},
     .formula = [](Numbers x) { return -x[0]; }, .range = Monotonic},
    {.code = kRelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 2, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::max(x[0], 0.0); }, .range = Monotonic},
    {.code = kRelu0To1, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], 0.0, 1.0); }, .range = Monotonic},
    {.code = kRelu6, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], 0.0, 6.0); }, .range = Monotonic},
    {.code = kReluN1To1, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], -1.0, 1.0); }, .range = Monotonic},
    {.code = kRound, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::nearbyint(x[0]); }, .range = Rounded},
    {.code = kRsqrt, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return 1 / std::sqrt(x[0]); }, .formula_rounds = true,
     .range = OfNonNegative},
    {.code = kSign, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 2},
     .formula = [](Numbers x) { return Truth(x[0] > 0) - Truth(x[0] < 0); }, .range = Monotonic},
    {.code = kSin, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::sin(x[0]); }, .formula_rounds = true, .range = Wave},
    {.code = kSqrt, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::sqrt(x[0]); }, .range = OfNonNegative},
    {.code = kSquare, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return x[0] * x[0]; }, .range = Even},
    {.code = kTanh, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::tanh(x[0]); },
     .formula_rounds = true, .range = Monotonic},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> UnaryOps() { return kDefs; }

}  // namespace litefit::ops
