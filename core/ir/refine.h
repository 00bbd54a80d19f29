#pragma once

#include <vector>

#include "core/ir/model.h"

namespace litefit::ir {

// Brings the recorded shapes of an op's results in line with what its kernel will compute, since
// runtimes ignore the record and converters often leave it vague or stale. Not undone.
void RefineResults(Graph& graph, OpId op);

// The graph outputs that refining changed.
struct RefinedOutput {
  // The graph's origin.
  int graph = 0;
  TensorId id = kNoTensor;
  Tensor declared;
  Dims refined_shape;
};
using DeclaredShapes = std::vector<RefinedOutput>;

// Refines the results of every op.
DeclaredShapes RefineShapes(Model& model);

// What a file declares of its outputs is its interface, however vague. This puts that back, for
// each output that has not changed again since it was refined.
void RestoreShapes(const DeclaredShapes& declared, Model& model);

}  // namespace litefit::ir
