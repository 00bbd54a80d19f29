// Along the channels, the GPU's REDUCE_MAX, REDUCE_MIN and SOFTMAX are upset by infinities and by
// the spare channels. Along any other axis a maximum is not.
//
//   REDUCE_MAX(x[8,10], axis 1)  =>  RESHAPE(REDUCE_MAX(x[1,8,10,1], axis 2), [8])
//   SOFTMAX(x)                   =>  e / SUM(e), where e = EXP(x - REDUCE_MAX(x))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate ReduceInnerAxis(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(node));
  const Value x = node.input(0);
  if (reduced.empty() || !reduced.back() || x.dim(-1) == 1)
    return Decline("it does not reduce the channels");
  Dims sizes = x.shape();
  const int64_t channels = std::exchange(sizes.back(), 1);
  const Value rows = b.Reshape(x, {1, ElementCount(sizes), channels, 1});
  const Value best = b.Reshape(b.Reduce(node.code(), rows, {2}), sizes);
  if (std::ranges::count(reduced, true) == 1) return b.Reshape(best, node.output().shape());
  return b.Rebuild(node, {best, node.input(1)});
}

Candidate SoftmaxInSteps(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32 || node.option(opt::kBeta) != 1)
    return Decline("it is no plain SOFTMAX of floats");
  const Value rows = b.Reshape(x, {1, ir::RowCount(x.shape()), x.dim(-1), 1});
  const Value powers = b.Emit(Exp(rows - b.Reduce(kReduceMax, rows, {2})));
  return b.Reshape(b.Emit(powers / b.Reduce(kSum, powers, {2})), x.shape());
}

}  // namespace

extern const Rewrite kReduceInnerAxis = {
    {"reduce-inner-axis",
     "Appends a unit axis, so that a maximum or minimum does not run along the channels."},
    AnyOf<kReduceMax, kReduceMin>,
    ReduceInnerAxis,
    Repairs<rules::kInfiniteMaximum>(IsGeneral)};
extern const Rewrite kSoftmaxInSteps = {
    {"softmax-in-steps", "Writes SOFTMAX as its exponentials over their sum, along an inner axis.",
     Fidelity::kRounding},
    AnyOf<kSoftmax>,
    SoftmaxInSteps,
    Repairs<rules::kSoftmaxLowLogits, rules::kInfiniteMaximum>(IsGeneral)};

}  // namespace litefit::rewrites
