#pragma once

// An op with quantised activations, computed in float.

#include "absl/functional/function_ref.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

inline constexpr Label kDequantizeLabel = {
    "dequantize", "Computes in float an op whose quantised activations keep it off the GPU.",
    Fidelity::kLossy};

// A computed tensor of 8 or 16 bits, with one scale.
bool IsQuantizedActivation(Value value);
// Whether the op computes with the real values of such tensors.
bool HasFloatForm(const Node& node);

// The float value of a quantised constant. One of up to 8 bits stays at its stored size.
Value RealConstant(Value constant, Builder& b);

// The op's results, unquantised. `real` gives the float value of a quantised activation. Weights
// stay at their stored size.
Values FloatForm(const Node& node, Builder& b, absl::FunctionRef<Value(Value)> real);

}  // namespace litefit::rewrites
