#pragma once

#include "absl/functional/function_ref.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// No op for a factor of 1.
Value Times(Builder& b, Value x, double factor);
// In steps that fp16 holds.
Value TimesPowerOfTwo(Builder& b, Value x, int exponent);

// 1 where q is 0, and 0 elsewhere. On the CPU, that is 0 throughout if q holds an epsilon. With
// `stored`, q is first written to a tensor, since some kernels keep more than fp16 within.
Value IsZero(Builder& b, Value q, bool may_be_negative, bool stored);

// A float32 constant with each number of a stored one mapped.
Value MapConstant(Builder& b, Value constant, absl::FunctionRef<double(double)> map);

}  // namespace litefit::rewrites
