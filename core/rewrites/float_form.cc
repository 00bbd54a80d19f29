#include "core/rewrites/float_form.h"

#include <algorithm>
#include <vector>

namespace litefit::rewrites {

// A bias has no DEQUANTIZE kernel, and a GPU needs it as a constant.
Value RealConstant(Value constant, Builder& b) {
  if (BitWidth(constant.type()) <= 8) return b.Emit(kDequantize, {constant});
  const Quantization& scaling = *constant.tensor().quantization;
  const bool fits = scaling.per_tensor() ||
                    (!scaling.opaque && std::ssize(scaling.scales) == constant.element_count());
  if (!fits || !HasPlainData(constant.tensor()))
    return b.Fail(Decline("a constant's scales are unusual"));
  if (!b.Reserve(constant.element_count() * ByteWidth(Type::kF32)).ok()) return {};
  std::vector<double> values = *ReadNumbers(constant.tensor());
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t channel = scaling.per_tensor() ? 0 : i;
    values[i] =
        (values[i] - static_cast<double>(scaling.zero_points[channel])) * scaling.scales[channel];
  }
  return b.Floats(constant.shape(), values);
}

bool IsQuantizedActivation(Value value) {
  const Type type = value.type();
  return value.is_quantized() && !value.is_constant() &&
         value.tensor().quantization->per_tensor() &&
         (type == Type::kI8 || type == Type::kU8 || type == Type::kI16);
}

bool HasFloatForm(const Node& node) {
  return !node.Is(kQuantize, kDequantize, kCast, kBitcast, kShape, kRank) &&
         (std::ranges::any_of(node.inputs(), IsQuantizedActivation) ||
          std::ranges::any_of(node.outputs(), IsQuantizedActivation));
}

Values FloatForm(const Node& node, Builder& b, absl::FunctionRef<Value(Value)> real) {
  Values inputs = node.inputs();
  for (Value& input : inputs) {
    if (IsQuantizedActivation(input)) {
      input = real(input);
    } else if (input.is_constant() && input.is_quantized() && IsInteger(input.type())) {
      input = RealConstant(input, b);
    }
  }
  return b.EmitAll(node.code(), inputs, node.attributes().Without(opt::kQuantizedBiasType));
}

}  // namespace litefit::rewrites
