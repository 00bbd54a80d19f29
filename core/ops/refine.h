#pragma once

#include "core/ir/names.h"
#include "core/ops/ir_names.h"

namespace litefit::ops {

// Brings the recorded shapes of an op's results in line with what its kernel will compute, since
// runtimes ignore the record and converters often leave it vague or stale. Not undone.
void RefineResults(Graph& graph, OpId op);

// Refines the results of every op, and finds the placeholders, and the scalars that loops and
// branches pass on.
void RefineShapes(Model& model);

// Whether the file stores an output of a fixed size with fewer elements than it has.
bool HasStaleShape(const Tensor& output);

// Gives each such output its true sizes to store. Its dynamic dimensions stay declared.
void StoreOutputSizes(Model& model);

// Makes the model what its file will hold. What a file declares of its outputs is its interface,
// however vague, so that is put back. Every other tensor is written as it was refined.
void RestoreShapes(Model& model);

}  // namespace litefit::ops
