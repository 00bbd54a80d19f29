// A reduction adds in float32 and stores its result in fp16, so a mean fits where its sum does not.
//
//   MUL(SUM(x), c)      =>  MUL(MEAN(x), c * N), with no MUL if c is 1/N
//   DIV(SUM(x), count)  =>  DIV(MEAN(x), count / N)

#include <algorithm>

#include "core/analysis/half_forms.h"
#include "core/analysis/range.h"
#include "core/rewrites/precision/formula.h"

namespace litefit::rewrites {
namespace {

Candidate SumAsMean(const Node& sum, Builder& b, const Request& /*request*/) {
  const Node next = analysis::ShrinkerOf(sum);
  if (!ops::IsUnderstood(next) || sum.output().type() != Type::kF32)
    return Decline("nothing makes a mean of it");
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(sum));
  for (int axis = 0; axis < std::ssize(reduced); ++axis) {
    if (reduced[axis] && sum.input(0).dim(axis) <= 0)
      return Decline("the number of terms is dynamic");
  }
  const double terms = analysis::TermsOf(sum);
  const Value mean = b.Emit(kMean, sum.inputs(), sum.attributes());
  if (const std::optional<analysis::WithNumber> scaling = analysis::ReadScaling(next)) {
    const Value scaled = Times(b, b.Reshape(mean, scaling->x.shape()), scaling->number * terms);
    b.Replace(next.output(), b.BroadcastTo(scaled, next.output().shape()));
    return NewOutputs();
  }
  const double shrink = std::max(1 / terms, kSmallestNormalHalf);
  const Value dividend = Times(b, b.Reshape(mean, next.input(0).shape()), shrink * terms);
  b.Replace(next.output(), b.Rebuild(next, {dividend, Times(b, next.input(1), shrink)}));
  return NewOutputs();
}

}  // namespace

extern const Rewrite kSumAsMean = {
    {"sum-as-mean", "Takes the mean in place of a long sum that is then divided.",
     Fidelity::kRounding},
    AnyOf<kSum>,
    SumAsMean,
    Guards<rules::kSumUnguarded>()};

}  // namespace litefit::rewrites
