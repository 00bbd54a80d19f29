// For a runtime whose CUMSUM does not build, and for integers. Each step doubles the number of
// terms that an element holds. A product with a triangle of ones would be one op, but would spread
// an infinity backwards.
//
//   CUMSUM(x[N])  =>  x += x shifted by 1;  x += x shifted by 2;  x += x shifted by 4;  ...

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

template <Type kType>
Candidate CumsumInSteps(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (node.option(opt::kExclusive) || node.option(opt::kReverse)) {
    return Decline("its options are to be removed first");
  }
  if (x.type() != kType) return Decline("it is of another type");
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  const int64_t size = x.dim(axis);
  if (size <= 0) return Decline("its axis is dynamic");

  Value sums = b.Reshape(x, ir::AroundAxis(x.shape(), axis));
  for (int64_t shift = 1; shift < size; shift *= 2) {
    const Value padded = b.PadAxis(sums, 2, shift, 0);
    sums = b.Emit(b.SliceAxis(padded, 2, 0, size) + sums);
  }
  return b.Reshape(sums, x.shape());
}

constexpr absl::string_view kSummary = "Writes CUMSUM as a few sums of shifted copies.";

}  // namespace

extern const Rewrite kCumsumInSteps = {
    {"cumsum-in-steps", kSummary, Fidelity::kRounding},
    AnyOf<kCumsum>,
    CumsumInSteps<Type::kF32>,
    Repairs<rules::kCumsumInFp16, rules::kCumsumOptions>(IsGeneral)};
extern const Rewrite kCountInSteps = {{"count-in-steps", kSummary},
                                      AnyOf<kCumsum>,
                                      CumsumInSteps<Type::kI32>,
                                      Repairs<rules::kTensorType>(IsGeneral)};

}  // namespace litefit::rewrites
