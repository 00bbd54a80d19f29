#include "core/rewrites/barrier.h"

namespace litefit::rewrites {

// To transpose an axis of size 1 moves nothing, but no runtime sees that and drops it.
Value Barrier(Builder& b, Value x) {
  if (x.unknown_dims() > 1) return b.Emit(kTranspose, {x, b.Ints(ir::Iota(x.rank()))});
  const Dims shape = WithRank(x.shape(), 1);
  const int64_t rows = ir::RowCount(shape);
  // A reshape clears the spare channels only if it changes the layout.
  const Dims swap = rows == 1 ? Dims{0, 1, 3, 2} : Dims{0, 2, 1, 3};
  return b.Reshape(b.Transpose(b.Reshape(x, {1, 1, rows, shape.back()}), swap), x.shape());
}

// Nor does any see that to tile once does nothing.
Value Barrier(Builder& b, Value x, const Request& request) {
  if (x.type() != Type::kF32 || x.unknown_dims() > 1 || !request.LacksKernel(kTranspose))
    return Barrier(b, x);
  const Dims shape = WithRank(x.shape(), 1);
  const int64_t rows = ir::RowCount(shape);
  const bool is_column = shape.size() == 4 && shape[2] == 1;
  const Dims other_layout = rows == 1   ? Dims{1, 1, shape.back(), 1}
                            : is_column ? Dims{1, 1, rows, shape.back()}
                                        : Dims{1, rows, 1, shape.back()};
  return b.Reshape(b.Emit(kTile, {b.Reshape(x, other_layout), b.Ints({1, 1, 1, 1})}), x.shape());
}

}  // namespace litefit::rewrites
