#pragma once

// The bounds of one op's result, from those of its operands.

#include "absl/functional/function_ref.h"
#include "core/analysis/bounds.h"

namespace litefit::analysis {

// With each end moved outward to a number that has no more digits than fp16. An end that fp16 would
// lose becomes 0 if that widens the range.
ir::Bounds Closed(const Interval& range);

ir::Bounds OfConstant(const Tensor& constant);
// What the type and the quantisation say.
ir::Bounds OfType(const Tensor& tensor);

// Without `reads_weights`, a product with weights and a lookup in a table are open.
ir::Bounds OfResult(Value result, absl::FunctionRef<ir::Bounds(Value)> of_operand,
                    bool reads_weights);

}  // namespace litefit::analysis
