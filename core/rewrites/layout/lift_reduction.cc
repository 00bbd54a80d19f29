// GPU runtimes reduce rightly only along the inner axes of rank 4 with a leading 1, and cannot hold
// a scalar result. Neighbouring axes that are all reduced, or all kept, can be merged.
//
//   MEAN(x[10,8], axis 0)  =>  RESHAPE(MEAN(x[1,1,10,8], axis 2, keep_dims), [8])

#include <vector>

#include "core/rewrites/layout.h"

namespace litefit::rewrites {
namespace {

bool Accumulates(OpCode code) { return AnyOf<kSum, kMean, kReduceProd>(code); }

Value ReduceAxes(Builder& b, const Node& node, Value x, const Dims& axes) {
  return b.Rebuild(node, {x, b.Ints(axes)}, Attributes{opt::kKeepDims(true)});
}

Candidate LiftReduction(const Node& node, Builder& b) {
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(node));
  const Value x = node.input(0);
  const Layout layout(x.shape(), Dims(reduced.begin(), reduced.end()));
  Dims axes;
  Dims sizes = x.shape();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis]) continue;
    sizes[axis] = 1;
    const int moved = layout.Axis(axis);
    if (moved >= 0 && (axes.empty() || axes.back() != moved)) axes.push_back(moved);
  }
  Value result = x;
  if (!axes.empty() && layout.rank() == kGpuRank && axes.front() > 0) {
    result = ReduceAxes(b, node, layout.Apply(b, x), axes);
  } else if (!axes.empty()) {
    if (node.code() == kMean && !IsFloat(x.type())) return Decline("it would truncate twice");
    result = EmitAxiswise(b, x, reduced, sizes, [&](Value y, const Layout& step) {
      const Dims marks = step.Spread(Dims(x.rank(), 1), 0);
      Dims some;
      for (int axis = 0; axis < step.rank(); ++axis) {
        if (marks[axis] != 0) some.push_back(axis);
      }
      return ReduceAxes(b, node, y, some);
    });
  }
  return b.Reshape(result, node.output().shape());
}

Candidate LiftExactReduction(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (Accumulates(node.code()) && (IsFloat(x.type()) || x.is_quantized())) {
    return Decline("the order of its terms matters");
  }
  return LiftReduction(node, b);
}

// Not for quantised data, where another order of the terms can move a result by a whole step.
Candidate LiftFloatSum(const Node& node, Builder& b, const Request& /*request*/) {
  if (!IsFloat(node.input(0).type())) return Decline("its data is not float");
  return LiftReduction(node, b);
}

// The browser gives threads to each listed axis, and too many to the last if the others are short.
Candidate DropUnitAxes(const Node& node, Builder& b, const Request& /*request*/) {
  ASSIGN_OR_RETURN(const std::vector<bool> reduced, ops::ReadReducedAxes(node));
  const Value x = node.input(0);
  Dims axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis] && x.dim(axis) != 1) axes.push_back(axis);
  }
  return b.Reshape(ReduceAxes(b, node, x, axes), node.output().shape());
}

}  // namespace

extern const Rewrite kDropUnitAxes = {
    {"drop-unit-axes", "Leaves axes of size 1 out of a reduction.", Fidelity::kRounding},
    ops::IsReduction,
    DropUnitAxes,
    Repairs<rules::kReductionTooDeep>()};

extern const Rewrite kLiftReduction = {
    {"lift-reduction", "Reduces at rank 4, and never along the first axis."},
    ops::IsReduction,
    LiftExactReduction,
    Repairs<rules::kScalarTensor>(AnyRule)};

extern const Rewrite kLiftFloatSum = {
    {"lift-float-sum", "Sums, averages or multiplies at rank 4, and never along the first axis.",
     Fidelity::kRounding},
    Accumulates,
    LiftFloatSum,
    Repairs<rules::kMeanLayout, rules::kScalarTensor>(AnyRule)};

}  // namespace litefit::rewrites
