// GPU runtimes ignore the options of CUMSUM. The same terms are added in the same order here.
//
//   CUMSUM(x, exclusive)  =>  CUMSUM(PAD(x without its last element, one zero in front))
//   CUMSUM(x, reverse)    =>  REVERSE_V2(CUMSUM(REVERSE_V2(x)))

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate PlainCumsum(const Node& node, Builder& b, const Request& /*request*/) {
  const bool exclusive = node.option(opt::kExclusive);
  const bool reverse = node.option(opt::kReverse);
  if (!exclusive && !reverse) return Decline("it has no options");
  Value x = node.input(0);
  ASSIGN_OR_RETURN(const int axis, ops::ReadAxis(node.input(1), x));
  const int64_t size = x.dim(axis);
  if (size <= 0) return Decline("its axis is dynamic");

  const auto reversed = [&](Value y) {
    return reverse ? b.Emit(kReverseV2, {y, b.Ints({axis})}) : y;
  };
  x = reversed(x);
  if (exclusive) x = b.SliceAxis(b.PadAxis(x, axis, 1, 0), axis, 0, size);
  return reversed(b.Emit(kCumsum, {x, b.Scalar(Type::kI32, axis)}));
}

}  // namespace

extern const Rewrite kPlainCumsum = {
    {"plain-cumsum", "Shifts or reverses the input of CUMSUM, in place of its options."},
    AnyOf<kCumsum>,
    PlainCumsum,
    Repairs<rules::kCumsumOptions, rules::kCumsumInFp16>(IsGeneral)};

}  // namespace litefit::rewrites
