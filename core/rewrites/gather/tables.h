#pragma once

// What several rewrites of constant tables share.

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {

inline bool IsGatherOrDequantize(OpCode code) { return IsGather(code) || code == kDequantize; }

// The DEQUANTIZE that alone reads the rows gathered from a constant 8-bit table with one scale,
// perhaps after a reshape; else nothing.
Node DequantizerOfRows(const Gather& gather);

// The rows of a float16 constant, as float32. TensorFlow 2.19 has no CPU kernel for that.
Value GatherHalves(const Lookup& lookup, Builder& b);

// The same rows, from a copy of the constant or float16 table that is made on each inference.
Candidate GatherFromCopy(const Gather& gather, Builder& b);

}  // namespace litefit::rewrites
