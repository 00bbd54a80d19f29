#include "core/analysis/half_forms.h"

#include <cmath>

#include "core/analysis/match.h"
#include "core/analysis/patterns.h"
#include "core/ops/options.h"

namespace litefit::analysis {
namespace {

using Form = Exponential::Form;

constexpr int kMaxSteps = 8;
// A result of more times the mean may fit where the mean would vanish.
constexpr double kMostMeans = 32;

// A sum of weights or a whole number, perhaps with an epsilon.
bool IsCount(Value value) {
  Node maker = SkipCopies(value).producer();
  if (const std::optional<WithNumber> with = ReadWithNumber(maker))
    maker = SkipCopies(with->x).producer();
  return maker.code() == kSum || (maker.code() == kCast && IsInteger(maker.input(0).type()));
}

// Whether the largest element has been subtracted from x.
bool IsShifted(Value x) {
  Node shift = SkipCopies(x).producer();
  if (const std::optional<WithNumber> offset = ReadWithNumber(shift))
    shift = SkipCopies(offset->x).producer();
  return SubtractsLargest(shift);
}

std::optional<Exponential> ReadSumWithExp(const Node& sum, Form form) {
  if (!IsPlain(sum, kAdd)) return std::nullopt;
  const std::optional<WithNumber> with = ReadWithNumber(sum);
  if (with && with->number > 0 && std::isfinite(with->number) && ExponentOf(with->x)) {
    return Exponential{form, with->x, ExponentOf(with->x), {}, with->number, sum};
  }
  if (form != Form::kSoftplus || !ExponentOf(sum.input(0)) || !ExponentOf(sum.input(1)))
    return std::nullopt;
  return Exponential{form, sum.input(0), ExponentOf(sum.input(0)), sum.input(1), 0, sum};
}

std::optional<Exponential> ReadSumOfExps(const Node& sum, Form form) {
  const Value x = sum.code() == kSum ? ExponentOf(sum.input(0)) : Value();
  if (!x || IsShifted(x)) return std::nullopt;
  return Exponential{.form = form, .inner = sum.input(0), .x = x, .sum = sum};
}

constexpr auto kLayer = AnyOf<kBatchMatmul, kConv2D, kFullyConnected>;

// Whether the op scales, weighs or adds up powers, or takes their root.
bool PassesPower(const Node& node) {
  return node.Is(kAdd, kSum, kMean, kSqrt) || kLayer(node.code()) || ReadWithNumber(node);
}

Value SquaredBefore(Value value) {
  for (int step = 0; step < kMaxSteps; ++step) {
    const Node maker = SkipCopies(value).producer();
    if (const Value x = SquaredOperand(maker)) return x;
    if (!PassesPower(maker)) break;
    const std::optional<WithNumber> with = ReadWithNumber(maker);
    const Value lifted = LiftedOperand(maker);
    value = with ? with->x : (lifted ? lifted : maker.input(0));
  }
  return {};
}

}  // namespace

bool SubtractsLargest(const Node& node) {
  Value x;
  const auto largest = [&x](Value value) {
    const Node maker = SkipCopies(value).producer();
    const bool pools_rows = IsPlain(maker, kMaxPool2D) && maker.option(opt::kFilterHeight) == 1 &&
                            maker.option(opt::kFilterWidth) == maker.input(0).dim(2) &&
                            maker.output().dim(2) == 1;
    return (pools_rows || maker.code() == kReduceMax) && Same<SkipCopies>(x)(maker.input(0));
  };
  return node.code() == kSub &&
         MadeBy<kSub>(Any(x), Copied(Maybe<kMaximum>(largest, Number())))(node.output());
}

Value ExponentOf(Value value) {
  Value x;
  return MadeBy<kExp>(Any(x))(value) ? x : Value();
}

std::optional<Exponential> ReadExponential(const Node& node) {
  if (node.code() == kLog) {
    const Node maker = SkipViews(node.input(0)).producer();
    if (maker.code() == kLogistic)
      return Exponential{Form::kLogSigmoid, maker.output(), maker.input(0)};
    if (maker.code() == kSoftmax && maker.option(opt::kBeta) == 1) {
      return Exponential{Form::kLogSoftmax, maker.output(), maker.input(0)};
    }
    return maker.code() == kAdd ? ReadSumWithExp(maker, Form::kSoftplus)
                                : ReadSumOfExps(maker, Form::kLogSumExp);
  }
  if (node.code() != kDiv) return std::nullopt;
  if (const Node sum = SkipCopies(node.input(1)).producer(); sum.code() == kSum) {
    return SkipViews(sum.input(0)) == SkipViews(node.input(0)) ? ReadSumOfExps(sum, Form::kSoftmax)
                                                               : std::nullopt;
  }
  std::optional<Exponential> sigmoid =
      ReadSumWithExp(SkipViews(node.input(1)).producer(), Form::kSigmoid);
  if (sigmoid) sigmoid->other = node.input(0);
  return sigmoid;
}

std::optional<int> PoleSlot(const Node& node) {
  if (node.code() == kDiv) return 1;
  const bool has_pole =
      node.Is(kLog, kRsqrt) || (node.code() == kPow && UniformValue(node.input(1)).value_or(0) < 0);
  return has_pole ? std::optional(0) : std::nullopt;
}

std::optional<Epsilon> ReadEpsilon(const Node& pole) {
  const std::optional<int> slot = PoleSlot(pole);
  Value value = slot ? pole.input(*slot) : Value();
  // The operand is factor * value ^ power.
  double factor = 1;
  double power = 1;
  for (int step = 0; step < kMaxSteps; ++step) {
    const Node maker = SkipCopies(value).producer();
    if (maker.code() == kSqrt) {
      power /= 2;
      value = maker.input(0);
      continue;
    }
    const std::optional<WithNumber> with = ReadWithNumber(maker);
    if (!with || with->number <= 0) break;
    if (maker.Is(kAdd, kMaximum)) {
      const double least = factor * std::pow(with->number, power);
      return Epsilon{with->x, std::min(with->number, least), least};
    }
    if (maker.code() == kMul) factor *= std::pow(with->number, power);
    if (!maker.Is(kMinimum, kMul)) break;
    value = with->x;
  }
  return std::nullopt;
}

Node ShrinkerOf(const Node& sum) {
  const Node next = SoleReader(sum.output());
  if (const std::optional<WithNumber> scaling = ReadScaling(next)) {
    return std::abs(scaling->number) * TermsOf(sum) <= kMostMeans ? next : Node();
  }
  const bool divides = next.code() == kDiv && SkipViews(next.input(0)) == sum.output() &&
                       SkipViews(next.input(1)) != sum.output();
  return divides && IsCount(next.input(1)) ? next : Node();
}

bool ReachesLog(Value value) {
  for (int step = 0; step < kMaxSteps; ++step) {
    const Node reader = SoleReader(value);
    if (reader.code() == kLog) return true;
    const bool passes =
        reader && (PassesPower(reader) || SquaredOperand(reader) || reader.code() == kTranspose);
    if (!passes) break;
    value = reader.output();
  }
  return false;
}

bool IsInLogSpectrum(const Node& node) {
  if (!node || (node.code() != kLog && !ReachesLog(node.output()))) return false;
  const auto is_layer = [](const Node& maker) {
    return kLayer(maker.code()) && StoredConstant(maker.input(1));
  };
  if (is_layer(node) && SquaredOperand(SoleReader(node.output()))) return true;
  const Value squared = SquaredBefore(node.code() == kLog ? node.input(0) : node.output());
  return is_layer(SkipCopies(squared).producer());
}

Value SquaredBeforeLog(const Node& log) { return SquaredBefore(log.input(0)); }

}  // namespace litefit::analysis
