// EXP overflows fp16 from 11. These forms take it only of numbers that are not positive.
//
//   LOG(EXP(x) + 1)         =>  MAXIMUM(x, 0) + LOG(EXP(-|x|) + 1)
//   a / (EXP(x) + 1)        =>  a * LOGISTIC(-x)
//   LOG(LOGISTIC(x))        =>  MINIMUM(x, 0) - LOG(EXP(-|x|) + 1)
//   LOG(SOFTMAX(x))         =>  LOG_SOFTMAX(x)
//   LOG(SUM(EXP(x)))        =>  m + LOG(SUM(EXP(x - m))), with m = REDUCE_MAX(x)
//   EXP(x) / SUM(EXP(x))    =>  the same of x - m

#include <cmath>

#include "core/analysis/half_forms.h"
#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

using analysis::Exponential;
using Form = Exponential::Form;

ir::Formula Plus(Value x, double number) { return number == 0 ? x : x + number; }

ir::Formula Remainder(const ir::Formula& x) { return Log(Exp(-Abs(x)) + 1); }

Value Softplus(const Exponential& formula, Value x, Builder& b) {
  if (formula.other) {
    const Value y = b.Reshape(analysis::ExponentOf(formula.other), formula.other.shape());
    return b.Emit(Max(x, y) + Remainder(x - y));
  }
  const double knee = std::log(formula.number);
  return b.Emit(Max(x, knee) + Remainder(Plus(x, -knee)));
}

Candidate Sigmoid(const Node& node, const Exponential& formula, Value x, Builder& b) {
  if (!analysis::IsPlain(node, kDiv) || formula.inner.shape() != formula.sum.output().shape())
    return Decline("it does more than divide");
  const Value power = analysis::SkipViews(formula.inner);
  const Value logit = b.Reshape(b.Emit(Plus(x, -std::log(formula.number))), node.input(1).shape());
  const Node dividend = analysis::SkipViews(formula.other).producer();
  const bool same_shape = formula.other.shape() == node.input(1).shape();
  if (same_shape && dividend.output() == power) return b.Emit(kLogistic, {logit});
  const std::optional<analysis::WithNumber> offset = analysis::ReadWithNumber(dividend);
  if (same_shape && offset && analysis::SkipViews(offset->x) == power && dividend.Is(kAdd, kSub) &&
      offset->number == (dividend.code() == kSub ? formula.number : -formula.number)) {
    return b.Emit(Tanh(Times(b, logit, 0.5)));
  }
  if (analysis::SoleReader(power) != formula.sum) return Decline("the exponential has other uses");
  const Value share = Times(b, b.Emit(kLogistic, {b.Emit(-logit)}), 1 / formula.number);
  return same_shape || analysis::UniformValue(formula.other) != 1
             ? b.Emit(share * formula.other)
             : b.BroadcastTo(share, node.output().shape());
}

Candidate Shifted(const Node& node, const Exponential& formula, Value x, Builder& b) {
  const Node sum = formula.sum;
  if (!ops::IsUnderstood(sum) || !analysis::OrdinaryRange(formula.x).is_finite())
    return Decline("a whole row may be infinite");
  const Value largest = b.Emit(kReduceMax, {x, sum.input(1)}, {opt::kKeepDims(true)});
  const Value powers = b.Emit(Exp(x - largest));
  const Value total = b.Emit(kSum, {powers, sum.input(1)}, {opt::kKeepDims(true)});
  if (formula.form == Form::kLogSumExp)
    return b.Reshape(b.Emit(Log(total) + largest), node.output().shape());
  if (node.input(0).shape() != x.shape() ||
      WithRank(node.input(1).shape(), x.rank()) != total.shape()) {
    return Decline("the sums are not those of the rows that they divide");
  }
  return b.Rebuild(node, {powers, b.Reshape(total, node.input(1).shape())});
}

Candidate GuardExponential(const Node& node, Builder& b, const Request& /*request*/) {
  const std::optional<Exponential> formula = analysis::ReadExponential(node);
  if (!formula || formula->x.type() != Type::kF32)
    return Decline("it ends no formula of exponentials");
  const Value x = b.Reshape(formula->x, formula->inner.shape());
  const Dims& shape = node.output().shape();
  switch (formula->form) {
    case Form::kSoftplus:
      return b.Reshape(b.BroadcastTo(Softplus(*formula, x, b), formula->sum.output().shape()),
                       shape);
    case Form::kSigmoid:
      return Sigmoid(node, *formula, x, b);
    case Form::kLogSigmoid:
      return b.Reshape(b.Emit(Min(x, 0) - Remainder(x)), shape);
    case Form::kLogSoftmax:
      if (analysis::OrdinaryRange(x).magnitude() > kLargestHalf)
        return Decline("its result is masked");
      return b.Reshape(b.Emit(kLogSoftmax, {x}), shape);
    default:
      return Shifted(node, *formula, x, b);
  }
}

}  // namespace

extern const Rewrite kGuardExponential = {
    {"guard-exponential",
     "Writes softplus or a relative so that no exponential overflows or vanishes.",
     Fidelity::kRounding},
    AnyOf<kDiv, kLog>,
    GuardExponential,
    Guards<rules::kExponentialUnguarded>()};

}  // namespace litefit::rewrites
