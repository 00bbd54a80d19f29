// Functions of one number, applied to each element.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

double Activate(const Node& node, double x) {
  if (node.code() == kElu) return x < 0 ? std::expm1(x) : x;
  if (node.code() == kHardSwish) return x * std::clamp(x + 3, 0.0, 6.0) / 6;
  if (node.code() == kLeakyRelu) return x > 0 ? x : x * node.attributes().Get(opt::kAlpha);
  if (!node.attributes().Get(opt::kApproximate)) return x * std::erfc(-x / std::numbers::sqrt2) / 2;
  return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
}

Reader ActivationReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return MapReader(node, inputs, [node](double x) { return Activate(node, x); });
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kAbs, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 5, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::abs(x[0]); }},
    {.code = kCeil, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::ceil(x[0]); }},
    {.code = kCos, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::cos(x[0]); },
     .formula_rounds = true},
    {.code = kElu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}},
    {.code = kExp, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 2}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::exp(x[0]); }, .formula_rounds = true},
    {.code = kFloor, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::floor(x[0]); }},
    {.code = kGelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 2, .i8 = 2}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}},
    {.code = kHardSwish, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}},
    {.code = kLeakyRelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1, .i16 = 2}, .scales = Scales::kNeeded,
     .evaluator = {ModelSupport, ActivationReader}},
    {.code = kLog, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 2}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::log(x[0]); }, .formula_rounds = true},
    {.code = kLogicalNot, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.boolean = 1},
     .formula = [](Numbers x) { return Truth(x[0] == 0); }},
    {.code = kLogistic, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return 1 / (1 + std::exp(-x[0])); },
     .formula_rounds = true},
    {.code = kNeg, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1},
     .formula = [](Numbers x) { return -x[0]; }},
    {.code = kRelu, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 2, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::max(x[0], 0.0); }},
    {.code = kRelu0To1, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], 0.0, 1.0); }},
    {.code = kRelu6, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], 0.0, 6.0); }},
    {.code = kReluN1To1, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 1}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::clamp(x[0], -1.0, 1.0); }},
    {.code = kRound, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::nearbyint(x[0]); }},
    {.code = kRsqrt, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return 1 / std::sqrt(x[0]); }, .formula_rounds = true},
    {.code = kSign, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .i32 = 2},
     .formula = [](Numbers x) { return Truth(x[0] > 0) - Truth(x[0] < 0); }},
    {.code = kSin, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::sin(x[0]); },
     .formula_rounds = true},
    {.code = kSqrt, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return std::sqrt(x[0]); }},
    {.code = kSquare, .family = Family::kUnary, .shape = LikeFirstInput, .versions = {.f32 = 1},
     .formula = [](Numbers x) { return x[0] * x[0]; }},
    {.code = kTanh, .family = Family::kUnary, .shape = LikeFirstInput,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3}, .scales = Scales::kNeeded,
     .formula = [](Numbers x) { return std::tanh(x[0]); },
     .formula_rounds = true},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> UnaryOps() { return kDefs; }

}  // namespace litefit::ops
