// Kernels that go wrong at particular values. These hazards apply where a model's own constants
// lead to such values: see OrdinaryRange.

#include <cmath>

#include "core/analysis/bounds.h"
#include "core/analysis/range.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"

namespace litefit::targets::hazards {
namespace {

constexpr double kMaxPoolStart = -10000;

// A value is printed with six decimals.
constexpr double kPrintedUnit = 1e-6;
constexpr double kNoticeableError = 1e-5;

double Largest(const OpView& op) {
  return op.settings().fp16 ? kLargestHalf : std::numeric_limits<float>::max();
}

}  // namespace

bool PrintsPadValue(const OpView& op) {
  if (!op.Is(kPadv2) || !IsFloat(op.in(2).type)) return false;
  const std::optional<OpView> next = fusion::Successor(op);
  return !next || !next->Is(kMaxPool2D) || !fusion::PadsFor(op, *next);
}

bool ReadsMinusInfinity(const OpView& op) {
  return analysis::OrdinaryRange(op.value(0)).least < -Largest(op) || ReadsLogOfZero(op);
}

LowLogits LogitsBelowSpare(const OpView& op) {
  if (RuntimeLayout(op.shape(0))[kChannels] % 4 == 0) return LowLogits::kNever;
  const double lowest = SpareChannels(op, 0).most - kLargestExponent;
  if (analysis::BoundsOf(op.value(0)).least >= lowest) return LowLogits::kNever;
  const bool known = op.settings().any_logits ||
                     analysis::OrdinaryRange(op.value(0), analysis::kShifted).least < lowest;
  return known ? LowLogits::kKnown : LowLogits::kUnproven;
}

bool MaxPoolFloor(const OpView& op) {
  // What a merged PAD adds is in no window.
  const std::optional<OpView> writer = fusion::Writer(op, 0);
  const bool padded = writer && writer->Is(kPadv2) && !PrintsPadValue(*writer);
  return analysis::OrdinaryRange(padded ? writer->value(0) : op.value(0)).least < kMaxPoolStart;
}

bool PadValueInfinite(const OpView& op) {
  return PrintsPadValue(op) && !std::isfinite(op.FirstNumber(2));
}

bool PadValueRounded(const OpView& op) {
  if (!PrintsPadValue(op)) return false;
  const double value = op.FirstNumber(2);
  return std::abs(value) < 1 &&
         std::abs(std::remainder(value, kPrintedUnit)) > kNoticeableError * std::abs(value);
}

}  // namespace litefit::targets::hazards
