#pragma once

// Families of ops that can be treated alike.

#include "core/ir/op_code.h"

namespace litefit::ir {

// One input, and an output of its shape whose every element follows from the input's element in the
// same place. CAST, QUANTIZE and DEQUANTIZE count, though their scales may belong to an axis.
bool IsUnaryElementwise(OpCode code);

// Two inputs that broadcast by numpy's rule. Comparisons and PRELU count.
bool IsBinaryElementwise(OpCode code);

// EQUAL, LESS and the like.
bool IsComparison(OpCode code);

// Inputs (data, axes) and the option "keep_dims". ARG_MAX and ARG_MIN do not count.
bool IsReduction(OpCode code);

// The output holds the first input's elements in the same order: RESHAPE, SQUEEZE, EXPAND_DIMS.
bool IsReshape(OpCode code);

}  // namespace litefit::ir
