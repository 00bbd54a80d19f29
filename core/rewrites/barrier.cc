#include "core/rewrites/barrier.h"

#include <numeric>

namespace litefit::rewrites {

// To transpose an axis of size 1 moves nothing, but no runtime sees that and drops it.
Value Barrier(Builder& b, Value x) {
  if (x.unknown_dims() > 1) {
    Dims same(x.rank());
    std::iota(same.begin(), same.end(), 0);
    return b.Emit(OpCode::kTranspose, {x, b.Ints(same)});
  }
  const Dims shape = ir::WithRank(x.shape(), 1);
  const int64_t rows = ir::ElementCount(DimSpan(shape).first(shape.size() - 1));
  // A reshape clears the spare channels only if it changes the layout.
  const Dims swap = rows == 1 ? Dims{0, 1, 3, 2} : Dims{0, 2, 1, 3};
  return b.Reshape(b.Transpose(b.Reshape(x, {1, 1, rows, shape.back()}), swap), x.shape());
}

}  // namespace litefit::rewrites
