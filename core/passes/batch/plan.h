#pragma once

// Batch analysis: which ops of a graph work on a batch row by row, and so can run on chunks of it.

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/ir/names.h"
#include "core/passes/batch/rows.h"

namespace litefit::passes {

struct BatchInput {
  TensorId tensor = kNoTensor;
  int axis = 0;
};

struct BatchPlan {
  struct Step {
    OpId op = kNoOp;
    // Empty for arithmetic on shapes.
    Alignment alignment;
  };

  bool is_dynamic() const { return size == kUnknown; }

  int64_t size = kUnknown;
  std::vector<BatchInput> inputs;
  // The ops that run once for each chunk, in order.
  std::vector<Step> steps;
  // The inputs and the steps' results, apart from shapes and reductions over the batch.
  absl::flat_hash_map<TensorId, Rows> rows;
  // The steps' results that are needed whole. Those in `rows` are concatenated; the others are
  // reductions, and are merged.
  std::vector<TensorId> results;
  // The ops that must wait for the last chunk, in order.
  std::vector<OpId> finale;

  // Some op calls the axis its batch.
  bool meets_batch_axis = false;
  // Each result depends on every input, so that an input of one row can stand for all.
  bool inputs_all_meet = true;
};

// The plan for the batch along one axis of one input, and of the inputs whose rows meet those.
// With `exact`, float sums over the batch are not reordered.
//
// INVALID_ARGUMENT names the op that couples the rows. FAILED_PRECONDITION: the input holds no
// batch, but the weights or the table of the op that is named.
absl::StatusOr<BatchPlan> PlanBatch(const Graph& graph, BatchInput first, bool exact);

// Whether the op only moves or converts its first input, keeping all of it.
bool OnlyRearranges(OpCode code);

}  // namespace litefit::passes
