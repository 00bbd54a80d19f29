// Kernels that go wrong at particular values. These hazards apply where a model's own constants
// lead to such values: see OrdinaryRange.

#include <cmath>
#include <ranges>

#include "core/analysis/bounds.h"
#include "core/analysis/patterns.h"
#include "core/analysis/range.h"
#include "core/targets/fusion.h"
#include "core/targets/hazards.h"
#include "core/targets/layout.h"

namespace litefit::targets::hazards {
namespace {

constexpr double kMaxPoolStart = -10000;
// The exponential of more overflows float32.
constexpr double kLargestExponent = 88;

// A value is printed with six decimals.
constexpr double kPrintedUnit = 1e-6;
constexpr double kNoticeableError = 1e-5;

double Largest(const OpView& op) {
  return op.settings().fp16 ? kLargestHalf : std::numeric_limits<float>::max();
}

// Whether it is a constant with a number of at least 0 in each row, as a causal mask is.
bool LeavesEachRowOpen(const Tensor& mask) {
  if (!HasPlainData(mask) || mask.type != Type::kF32 || mask.data.empty()) return false;
  const int64_t width = LastDim(mask.shape);
  const auto is_open = [&](int64_t index) {
    return ir::LoadNumber(mask.type, mask.data.data(), index) >= 0;
  };
  for (int64_t first = 0; first < ElementCount(mask.shape); first += width) {
    if (std::ranges::none_of(std::views::iota(first, first + width), is_open)) return false;
  }
  return true;
}

// The logits before a mask that lowers only some of each row.
Value Unmasked(Value logits) {
  const Value masked = analysis::SkipViews(logits);
  const Node sum = masked.producer();
  if (!sum.Is(kAdd) || sum.has_activation() || masked.dim(-1) != logits.dim(-1)) return logits;
  if (LeavesEachRowOpen(sum.input(1).tensor())) return sum.input(0);
  return LeavesEachRowOpen(sum.input(0).tensor()) ? sum.input(1) : logits;
}

LowLogits LogitsBelow(const OpView& op, double lowest) {
  if (RuntimeLayout(op.shape(0))[kChannels] % 4 == 0) return LowLogits::kNever;
  const Value logits = Unmasked(op.value(0));
  if (analysis::BoundsOf(logits).least >= lowest) return LowLogits::kNever;
  const bool known = op.settings().has_measured_ranges ||
                     analysis::OrdinaryRange(logits, analysis::kShifted).least < lowest;
  return known ? LowLogits::kKnown : LowLogits::kUnproven;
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
  const LowLogits found = LogitsBelow(op, SpareChannels(op, 0).most - kLargestExponent);
  return found == LowLogits::kUnproven && op.settings().any_logits ? LowLogits::kKnown : found;
}

LowLogits SpareSharesOverflow(const OpView& op, const Interval& spare) {
  return LogitsBelow(op, spare.most - std::floor(std::log(Largest(op))));
}

bool MaxPoolFloor(const OpView& op) {
  // What a merged PAD adds is in no window.
  const std::optional<OpView> writer = fusion::Writer(op, 0);
  const bool padded = writer && writer->Is(kPadv2) && !PrintsPadValue(*writer);
  return analysis::OrdinaryRange(padded ? writer->value(0) : op.value(0)).least < kMaxPoolStart;
}

bool PadValueIgnored(const OpView& op) {
  const Quantization* steps = op.in(0).quantization.get();
  const int64_t zero = steps != nullptr && steps->per_tensor() ? steps->zero_points.front() : 0;
  return op.FirstNumber(2) != static_cast<double>(zero) && op.shape(0) != op.out_shape();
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
