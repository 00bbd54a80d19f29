#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// Emits an op on `x`, which has the shape that `layout` gives it, for the axes that stand alone.
using EmitInLayout = absl::FunctionRef<Value(Value x, const Layout& layout)>;

// For an op that acts on each of the `touched` axes apart from the others, as a slice or a padding
// does: emits it at rank 4 with a leading 1, in several steps if it touches too many axes for one.
// `sizes` are those of its result. The value that comes back still has to be reshaped to them.
Value EmitAxiswise(Builder& b, Value x, const std::vector<bool>& touched, DimSpan sizes,
                   EmitInLayout emit);

}  // namespace litefit::rewrites
