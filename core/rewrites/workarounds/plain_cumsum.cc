// GPU runtimes ignore the options of CUMSUM. The same terms are added in the same order here.
//
//   CUMSUM(x, exclusive)  =>  CUMSUM(PAD(x without its last element, one zero in front))
//   CUMSUM(x, reverse)    =>  REVERSE_V2(CUMSUM(REVERSE_V2(x)))

#include <vector>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate PlainCumsum(const Node& node, Builder& b, const Request& /*request*/) {
  const bool exclusive = node.attributes().Get(opt::kExclusive);
  const bool reverse = node.attributes().Get(opt::kReverse);
  if (!exclusive && !reverse) return Decline("it has no options");
  Value x = node.input(0);
  const std::optional<Dims> named = ReadDims(node.input(1).tensor());
  if (!named || named->size() != 1) return Decline("its axis is known only at run time");
  const std::optional<int> axis = ir::NormalAxis(named->front(), x.rank());
  if (!axis || x.dim(*axis) <= 0) return Decline("its axis is dynamic");

  const auto reversed = [&](Value y) {
    return reverse ? b.Emit(kReverseV2, {y, b.Ints({*axis})}) : y;
  };
  const int rank = x.rank();
  const int64_t size = x.dim(*axis);
  x = reversed(x);
  if (exclusive) {
    std::vector<int64_t> padding(2 * rank, 0);
    padding[2 * *axis] = 1;
    x = b.SliceAxis(b.Emit(kPad, {x, b.Ints({rank, 2}, padding)}), *axis, 0, size);
  }
  return reversed(b.Emit(kCumsum, {x, b.Scalar(Type::kI32, *axis)}));
}

}  // namespace

extern const Rewrite kPlainCumsum = {
    {"plain-cumsum", "Shifts or reverses the input of CUMSUM, in place of its options."},
    AnyOf<kCumsum>,
    PlainCumsum,
    Repairs<rules::kCumsumOptions, rules::kCumsumInFp16>(IsGeneral)};

}  // namespace litefit::rewrites
