// Copies of the logits fill the spare channels, and each copy gets an equal part of the shares.
//
//   SOFTMAX(x[1,10])  =>  SLICE(SOFTMAX(TILE(x, [1,2])), [1,10]) * 2

#include <numeric>

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate SoftmaxOfCopies(const Node& node, Builder& b, const Request& /*request*/) {
  const Value x = node.input(0);
  if (x.type() != Type::kF32 || x.dim(-1) == kUnknown)
    return Decline("it is no SOFTMAX of a fixed number of floats");
  Dims copies(x.rank(), 1);
  copies.back() = 4 / std::gcd(x.dim(-1), 4);
  const Value shares = b.Rebuild(node, {b.Tile(x, copies)});
  return b.Emit(b.SliceAxis(shares, x.rank() - 1, 0, x.dim(-1)) *
                static_cast<double>(copies.back()));
}

}  // namespace

extern const Rewrite kSoftmaxOfCopies = {
    {"softmax-of-copies", "Repeats the logits of a SOFTMAX until their number is a multiple of 4.",
     Fidelity::kRounding},
    AnyOf<kSoftmax>,
    SoftmaxOfCopies,
    Repairs<rules::kSoftmaxLowLogits>()};

}  // namespace litefit::rewrites
