#include "core/targets/half_precision.h"

#include <cmath>

#include "absl/algorithm/container.h"
#include "core/analysis/bounds.h"
#include "core/analysis/half_forms.h"
#include "core/analysis/norms.h"
#include "core/analysis/patterns.h"
#include "core/analysis/range.h"
#include "core/analysis/weighted_sums.h"
#include "core/ops/reader.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/rules.h"

namespace litefit::targets {
namespace {

using analysis::BoundsOf;

// The value that breaks, if one does.
using Fault = std::optional<double>;

// The largest value whose square fits. No shorter sum of such values overflows.
constexpr double kLargestRoot = 255;
// Beside an epsilon of this size, the squares that vanish do not matter.
constexpr double kSafeEpsilon = 0x1p-21;
// EXP of more overflows, and EXP of less has few digits.
constexpr double kLargestExponent = 11;
constexpr double kSmallestExponent = -9.7;
constexpr double kNoticeableError = 0.01;

double FarEnd(const Interval& range) {
  return -range.least > range.most ? range.least : range.most;
}

double LargestIn(Value operand) {
  const Value stored = StoredConstant(operand);
  return stored ? FarEnd(analysis::RealInterval(stored.tensor()).value_or(Interval())) : 0;
}

Fault MaskOverflows(const Node& node) {
  const double least = analysis::OrdinaryRange(node.input(0)).least;
  return least < -kLargestHalf ? Fault(least) : std::nullopt;
}

Fault ConstantOverflows(const Node& node) {
  for (const Value& operand : node.inputs()) {
    if (const double largest = LargestIn(operand); std::abs(largest) > kLargestHalf) return largest;
  }
  return std::nullopt;
}

Fault FiniteConstantOverflows(const Node& node) {
  const Fault largest = ConstantOverflows(node);
  return largest && std::isfinite(*largest) ? largest : std::nullopt;
}

Fault ConstantVanishes(const Node& node) {
  for (const int slot : {0, 1}) {
    const double largest = LargestIn(node.input(slot));
    if (largest == 0 || std::abs(largest) >= kSmallestNormalHalf) continue;
    if (std::abs(ops::Represent(Type::kF16, largest).value_or(0) / largest - 1) > kNoticeableError)
      return largest;
  }
  return std::nullopt;
}

Fault EpsilonVanishes(const Node& node) {
  const std::optional<analysis::Epsilon> epsilon = analysis::ReadEpsilon(node);
  if (!epsilon || epsilon->number > kSmallestHalf / 2 ||
      BoundsOf(epsilon->kept_from_zero).least > 0)
    return std::nullopt;
  return epsilon->number;
}

Fault SquaresUnguarded(const Node& node) {
  const std::optional<analysis::Norm> norm = analysis::ReadNorm(node);
  if (!norm || analysis::IsGuarded(*norm)) return std::nullopt;
  Interval d = BoundsOf(norm->data);
  if (norm->mean) d = d - BoundsOf(norm->mean);
  const double terms = norm->averages ? 1 : norm->terms;
  const double limit = kLargestRoot / std::sqrt(terms * std::max(norm->scale, 1.0));
  if (d.magnitude() > limit) return limit;
  const double least_square = Square(d).least;
  const bool may_vanish = norm->epsilon / norm->factor_of_mean() + least_square < kSafeEpsilon;
  return may_vanish ? Fault(std::sqrt(kSmallestHalf)) : std::nullopt;
}

Fault SumUnguarded(const Node& node) {
  const double terms = analysis::TermsOf(node);
  if (terms <= kLargestRoot + 1 || BoundsOf(node.output()).peak <= kLargestHalf ||
      !analysis::ShrinkerOf(node))
    return std::nullopt;
  return kLargestHalf / terms;
}

Fault ExponentialUnguarded(const Node& node) {
  using Form = analysis::Exponential::Form;
  const std::optional<analysis::Exponential> formula = analysis::ReadExponential(node);
  if (!formula) return std::nullopt;
  Interval x = BoundsOf(formula->x);
  if (formula->form == Form::kSoftplus && formula->other)
    x = Hull(x, BoundsOf(analysis::ExponentOf(formula->other)));
  if (formula->form == Form::kLogSoftmax)
    x = {x.least - x.most - std::log(formula->x.sizes().empty() ? 1 : formula->x.sizes().back()),
         0};
  if (formula->sum) {
    const double terms = formula->sum.code() == kSum ? analysis::TermsOf(formula->sum)
                                                     : (formula->number > 0 ? 1 : 2);
    if (const double limit = kLargestExponent - std::log(terms); x.most > limit) return limit;
  }
  return formula->number == 0 && !(x.least >= kSmallestExponent) ? Fault(kSmallestExponent)
                                                                 : std::nullopt;
}

Fault PowerUnguarded(const Node& node) {
  const Value squared = analysis::SquaredBeforeLog(node);
  return squared && BoundsOf(squared).open ? Fault(kLargestRoot) : std::nullopt;
}

bool Exceeds(const ir::Bounds& bounds) { return !bounds.open && bounds.peak > kLargestHalf; }

bool IsRuntimeFloat(Value value) { return IsFloat(value.type()) && !StoredConstant(value); }

// The op's result that does not fit, or else such an operand.
std::optional<ir::Bounds> FirstTooLarge(const Node& node) {
  for (const Values& side : {node.outputs(), node.inputs()}) {
    for (const Value& value : side) {
      if (value && IsRuntimeFloat(value) && Exceeds(BoundsOf(value))) return BoundsOf(value);
    }
  }
  return std::nullopt;
}

Fault ValuesTooLarge(const Node& node) {
  const std::optional<ir::Bounds> bounds = FirstTooLarge(node);
  if (!bounds) return std::nullopt;
  return std::copysign(bounds->peak, FarEnd(*bounds));
}

// The bounds' own slack must not make the difference.
bool IsCertain(const ir::Bounds& bounds) {
  constexpr double kSlack = 1.1;
  return bounds.reached && std::isfinite(bounds.magnitude()) &&
         bounds.magnitude() > kSlack * kLargestHalf;
}

Fault ValuesVanish(const Node& node) {
  const auto vanishes = [](Value value) {
    const float magnitude = value && IsRuntimeFloat(value) ? BoundsOf(value).magnitude() : 0;
    return magnitude > 0 && magnitude < kSmallestNormalHalf;
  };
  const auto passed_on = [&](Value operand) { return operand.producer() && vanishes(operand); };
  if (!vanishes(node.output()) || absl::c_any_of(node.inputs(), passed_on)) return std::nullopt;
  return FarEnd(BoundsOf(node.output()));
}

Fault MayBeUndefined(const Node& node) {
  const ir::Bounds result = BoundsOf(node.output());
  const auto explains = [](Value operand) {
    const ir::Bounds bounds = BoundsOf(operand);
    return bounds.nan || bounds.open || Exceeds(bounds);
  };
  if (!result.nan || result.open || Exceeds(result) || absl::c_any_of(node.inputs(), explains))
    return std::nullopt;
  return BoundsOf(node.input(node.Is(kDiv, kFloorMod) ? 1 : 0)).least;
}

bool ComputesInHalf(const OpView& op) { return op.settings().fp16 && op.out().type == Type::kF32; }

template <Fault (*kFault)(const Node&)>
bool InHalf(const OpView& op) {
  return ComputesInHalf(op) && kFault({op.graph(), op.id()}) && !hazards::IsInsideNorm(op);
}

// A sum that becomes minus infinity does no harm if its own kernel goes on to a floor or to EXP.
template <Fault (*kFault)(const Node&)>
bool UnlessFloored(const OpView& op) {
  if (!InHalf<kFault>(op)) return false;
  const std::optional<OpView> next =
      op.Is(kAdd, kSub) && !op.HasSeveralUses() ? fusion::Successor(op) : std::nullopt;
  const bool floored =
      next && (next->Is(kExp) || (next->Is(kMaximum) && next->RuntimeInputs() == 1));
  return !floored || analysis::OrdinaryRange({op.graph(), op.op().output()}).most > kLargestHalf;
}

template <Fault (*kFault)(const Node&)>
bool GivenRanges(const OpView& op) {
  return op.settings().has_ranges && InHalf<kFault>(op);
}

// What surely follows from an earlier overflow is not reported again.
template <bool kCertain>
bool Overflows(const OpView& op) {
  if (!op.settings().has_ranges || !op.settings().fp16) return false;
  const std::optional<ir::Bounds> bounds = FirstTooLarge({op.graph(), op.id()});
  if (!bounds || IsCertain(*bounds) != kCertain || hazards::IsInsideNorm(op)) return false;
  const bool own = Exceeds(BoundsOf({op.graph(), op.op().output()}));
  for (int slot = 0; slot < op.input_count(); ++slot) {
    if (!op.has(slot) || !IsRuntimeFloat(op.value(slot)) || !op.GpuProducer(slot)) continue;
    const ir::Bounds operand = BoundsOf(op.value(slot));
    if (Exceeds(operand) && (!own || std::isinf(operand.peak) || (kCertain && IsCertain(operand))))
      return false;
  }
  return true;
}

// A user who gives the signal's range has the overflow mended, and has chosen the GPU's rounding.
bool SpectrumInHalf(const OpView& op) {
  return ComputesInHalf(op) && !op.settings().has_ranges &&
         analysis::IsInLogSpectrum({op.graph(), op.id()});
}

// What stays on the CPU needs no guard.
template <Fault (*kFault)(const Node&)>
bool OutsideSpectrum(const OpView& op) {
  return InHalf<kFault>(op) && !SpectrumInHalf(op);
}

bool IsProduct(OpCode code) { return analysis::SlotsOfProduct(code).has_value(); }

constexpr auto kArithmetic = AnyOf<kAdd, kSub, kMul, kDiv, kSquaredDifference, kSelect, kSelectV2>;

constexpr Hazard kHazards[] = {
    {rules::kConstantOverflows, UnlessFloored<FiniteConstantOverflows>, kArithmetic},
    {rules::kConstantOverflows, GivenRanges<FiniteConstantOverflows>, IsProduct},
    {rules::kConstantVanishes, InHalf<ConstantVanishes>, AnyOf<kMul, kDiv>},
    {rules::kConstantVanishes, GivenRanges<ConstantVanishes>, IsProduct},
    {rules::kEpsilonVanishes, OutsideSpectrum<EpsilonVanishes>, AnyOf<kDiv, kLog, kPow, kRsqrt>},
    {rules::kExponentialUnguarded, InHalf<ExponentialUnguarded>, AnyOf<kDiv, kLog>},
    {rules::kMayBeUndefined, GivenRanges<MayBeUndefined>},
    {rules::kPowerUnguarded, OutsideSpectrum<PowerUnguarded>, AnyOf<kLog>},
    {rules::kSpectrumInHalf, SpectrumInHalf,
     AnyOf<kAdd, kBatchMatmul, kConv2D, kDiv, kFullyConnected, kLog, kMaximum, kMean, kMinimum,
           kMul, kPow, kSqrt, kSquare, kSum>},
    {rules::kSquaresUnguarded, InHalf<SquaresUnguarded>, AnyOf<kPow, kRsqrt, kSqrt>},
    {rules::kSumUnguarded, InHalf<SumUnguarded>, AnyOf<kSum>},
    {rules::kValuesMayOverflow, Overflows<false>},
    {rules::kValuesMayVanish, GivenRanges<ValuesVanish>},
    {rules::kValuesOverflow, Overflows<true>},
};

constexpr Hazard kInfinityHazards[] = {
    {rules::kConstantOverflows, UnlessFloored<ConstantOverflows>, kArithmetic},
    {rules::kMaskOverflows, InHalf<MaskOverflows>, AnyOf<kSoftmax, kReduceMax>},
};

struct Cause {
  const Rule* rule;
  Fault (*fault)(const Node&);
};

constexpr Cause kCauses[] = {
    {&rules::kConstantOverflows, ConstantOverflows},
    {&rules::kConstantVanishes, ConstantVanishes},
    {&rules::kEpsilonVanishes, EpsilonVanishes},
    {&rules::kExponentialUnguarded, ExponentialUnguarded},
    {&rules::kFp16Index, [](const Node& /*node*/) { return Fault(kLargestWholeHalf + 1); }},
    {&rules::kMaskOverflows, MaskOverflows},
    {&rules::kMayBeUndefined, MayBeUndefined},
    {&rules::kPowerUnguarded, PowerUnguarded},
    {&rules::kSpectrumInHalf, [](const Node& /*node*/) { return Fault(kLargestRoot); }},
    {&rules::kSquaresUnguarded, SquaresUnguarded},
    {&rules::kSumUnguarded, SumUnguarded},
    {&rules::kValuesMayOverflow, ValuesTooLarge},
    {&rules::kValuesMayVanish, ValuesVanish},
    {&rules::kValuesOverflow, ValuesTooLarge},
};

}  // namespace

absl::Span<const Hazard> HalfHazards() { return kHazards; }
absl::Span<const Hazard> HalfInfinityHazards() { return kInfinityHazards; }

std::optional<double> ValueThatBreaks(const Rule* rule, const Node& node) {
  const Cause* cause = std::ranges::find(kCauses, rule, &Cause::rule);
  return cause == std::end(kCauses) ? std::nullopt : cause->fault(node);
}

}  // namespace litefit::targets
