#pragma once

// Families of ops that can be treated alike.

#include "core/ops/op_def.h"

namespace litefit::ops {

// One input, and an output of its shape whose every element follows from the input's element in the
// same place. CAST, QUANTIZE and DEQUANTIZE count, though their scales may belong to an axis.
inline bool IsUnaryElementwise(OpCode code) { return DefOf(code).family == Family::kUnary; }

// Two inputs that broadcast by numpy's rule. Comparisons and PRELU count.
inline bool IsBinaryElementwise(OpCode code) {
  return DefOf(code).family == Family::kBinary || DefOf(code).family == Family::kComparison;
}

// EQUAL, LESS and the like.
inline bool IsComparison(OpCode code) { return DefOf(code).family == Family::kComparison; }

// Inputs (data, axes) and the option "keep_dims". ARG_MAX and ARG_MIN do not count.
inline bool IsReduction(OpCode code) { return DefOf(code).family == Family::kReduction; }

// The output holds the first input's elements in the same order: RESHAPE, SQUEEZE, EXPAND_DIMS.
inline bool IsReshape(OpCode code) { return DefOf(code).family == Family::kReshape; }

}  // namespace litefit::ops
