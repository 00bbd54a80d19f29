#include "core/ir/tensor.h"

#include <algorithm>
#include <bit>

#include "absl/strings/str_cat.h"

namespace litefit::ir {

void Tensor::set_shape(DimSpan dims) {
  shape = Dims(dims.begin(), dims.end());
  stored_shape = shape;
  std::ranges::replace(stored_shape, kUnknown, 1);
  resized_shape.clear();
  unranked = false;
}

Dims Tensor::resized() const {
  constexpr int64_t kFactor = 3;
  const Dims written = written_shape();
  if (IsStatic(written)) return stored_shape;
  if (IsStatic(resized_shape) && Compatible(resized_shape, written)) return resized_shape;
  Dims sizes = stored_shape;
  for (int axis = 0; axis < rank(); ++axis) {
    if (written[axis] == kUnknown) sizes[axis] *= kFactor;
  }
  return sizes;
}

Dims Tensor::written_shape() const {
  Dims written = shape;
  for (uint32_t axes = placeholder_axes; axes != 0; axes &= axes - 1) {
    const int axis = std::countr_zero(axes);
    if (axis < rank()) written[axis] = stored_shape[axis];
  }
  return written;
}

int64_t StoredBytes(const Tensor& tensor) {
  return std::min((ElementCount(tensor.stored_shape) * BitWidth(tensor.type) + 7) / 8, kHuge);
}

bool SameQuantization(const Tensor& a, const Tensor& b) {
  if (a.quantization == b.quantization) return true;
  return a.quantization && b.quantization && !a.quantization->opaque &&
         *a.quantization == *b.quantization;
}

std::string TypeAndShape(const Tensor& tensor) {
  return absl::StrCat(Name(tensor.type), tensor.unranked ? "[*]" : ToString(tensor.shape));
}

bool HasZeroPoint(const Tensor& tensor) {
  return tensor.quantization && std::ranges::any_of(tensor.quantization->zero_points,
                                                    [](int64_t zero) { return zero != 0; });
}

}  // namespace litefit::ir
