// The GPU aligns the start of DYNAMIC_UPDATE_SLICE from the right, which fits only rank 4.
//
//   DYNAMIC_UPDATE_SLICE(x[6,8], u[2,8], at)  =>  the same on [1,1,6,8], at CONCATENATION([0,0],
//   at)
//
// Hazards: update-slice-layout.

#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate LiftUpdateSlice(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  const Value start = node.input(2);
  if (x.rank() >= kGpuRank || start.type() != Type::kI32) return Decline("it has rank 4 or more");
  const Value lifted_start = b.Concat({b.Ints(Dims(kGpuRank - x.rank(), 0)), start}, 0);
  const Values lifted = {b.Lift(x, kGpuRank), b.Lift(node.input(1), kGpuRank), lifted_start};
  return b.Reshape(b.Rebuild(node, lifted).front(), node.output().shape());
}

}  // namespace

extern const Rewrite kLiftUpdateSlice = {
    {"lift-update-slice", "Computes DYNAMIC_UPDATE_SLICE at rank 4."},
    AnyOf<OpCode::kDynamicUpdateSlice>,
    LiftUpdateSlice};

}  // namespace litefit::rewrites
