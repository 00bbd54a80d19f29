#pragma once

// What several rewrites of constant tables share.

#include <vector>

#include "core/rewrites/gather/normal_form.h"

namespace litefit::rewrites {

// The gather that `node` is, or those whose table it makes: a finding may lie with either.
std::vector<Gather> GathersAt(const Node& node);

inline bool IsGatherOrDequantize(OpCode code) {
  return IsGather(code) || code == OpCode::kDequantize;
}

// With a zero point, the CPU's DEQUANTIZE rounds an element by its place in the tensor, so to move
// it across a gather is not exact.
bool HasZeroPoint(const ir::Tensor& tensor);

// The DEQUANTIZE that alone reads the rows gathered from a constant 8-bit table with one scale,
// perhaps after a reshape; else nothing.
Node DequantizerOfRows(const Gather& gather);

// The same rows, from a copy of the constant or float16 table that is made on each inference.
Candidate GatherFromCopy(const Gather& gather, Builder& b);

}  // namespace litefit::rewrites
