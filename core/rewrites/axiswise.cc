#include "core/rewrites/axiswise.h"

namespace litefit::rewrites {

Value EmitAxiswise(Builder& b, Value x, const std::vector<bool>& touched, DimSpan sizes,
                   EmitInLayout emit) {
  Dims shape = x.shape();
  const int rank = ir::Rank(shape);
  for (int axis = 0; axis < rank;) {
    // Takes on axes for as long as they leave the first axis of the layout alone. One always does.
    Dims kinds(rank, 0);
    Dims after = shape;
    for (; axis < rank; ++axis) {
      if (!touched[axis]) continue;
      kinds[axis] = Layout::kAlone;
      const Layout wider(shape, kinds);
      if (wider.rank() > kGpuRank || wider.Spread(Dims(rank, 1), 0).front() != 0) {
        kinds[axis] = 0;
        break;
      }
      after[axis] = sizes[axis];
    }
    const Layout layout(shape, kinds);
    if (kinds != Dims(rank, 0)) x = emit(b.Reshape(x, layout.Shape(shape)), layout);
    shape = after;
  }
  return x;
}

}  // namespace litefit::rewrites
