#include "core/rewrites/taps.h"

#include <algorithm>

namespace litefit::rewrites {
namespace {

constexpr int64_t kMaxTaps = 64;

}  // namespace

Taps Taps::Of(int64_t extent, int64_t size, int64_t stride, int64_t dilation,
              opt::Padding padding) {
  if (std::min({extent, size, stride, dilation}) < 1 ||
      std::max({extent, size, stride, dilation}) > INT32_MAX)
    return {};
  const int64_t reach = (size - 1) * dilation;
  const int64_t count =
      (extent - (padding == opt::Padding::kSame ? 0 : reach) + stride - 1) / stride;
  const int64_t overhang = std::max<int64_t>((count - 1) * stride + reach + 1 - extent, 0);
  return {size, stride, dilation, overhang / 2, count};
}

Values Taps::Slices(Value x, int axis, Builder& b) const {
  if (!b.status().ok()) return {Value()};
  if (count < 1 || before < 0) return {b.Fail(Decline("its window does not fit a fixed size"))};
  if (size > kMaxTaps) return {b.Fail(DeclineAloud("its window is longer than 64"))};
  const int64_t span = (count - 1) * stride + (size - 1) * dilation + 1;

  Dims begin(x.rank(), 0);
  Dims strides(x.rank(), 1);
  Dims counts = x.shape();
  strides[axis] = stride;
  counts[axis] = count;
  x = b.PadAxis(x, axis, before, std::max<int64_t>(span - before - x.dim(axis), 0));
  Values slices;
  for (int64_t tap = 0; tap < size; ++tap) {
    begin[axis] = tap * dilation;
    slices.push_back(b.StridedSlice(x, begin, strides, counts));
  }
  return slices;
}

Value Pool(OpCode code, Value x, int64_t height, Builder& b) {
  return b.Emit(code, {x},
                {opt::kPadding(opt::Padding::kValid), opt::kFilterHeight(height),
                 opt::kFilterWidth(x.dim(2)), opt::kStrideH(1), opt::kStrideW(1)});
}

}  // namespace litefit::rewrites
