//   RESHAPE(RESHAPE(x, a), b)  =>  RESHAPE(x, b)
//   RESHAPE(x, shape of x)     =>  x

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {
namespace {

Candidate MergeReshapes(const Node& reshape, Builder& b, const Request& /*request*/) {
  const Value x = reshape.input(0);
  const Dims& shape = reshape.output().shape();
  if (!ops::IsReshape(x.producer().code()) && x.shape() != shape) return Decline("it stands alone");
  return b.Reshape(x, shape);
}

}  // namespace

extern const Rewrite kMergeReshapes = {
    {"merge-reshapes", "Merges reshapes that follow one another, and drops those that do nothing."},
    ops::IsReshape,
    MergeReshapes,
    kCleansUp};

}  // namespace litefit::rewrites
