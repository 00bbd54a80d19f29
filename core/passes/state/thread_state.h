#pragma once

// Turning variables into values that are passed from op to op, and through loops and branches.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/names.h"
#include "core/passes/state/variables.h"

namespace litefit::passes {

struct State {
  VariableKey key;
  // Fits every value that the variable takes. Its name is the stem of the new tensors' names.
  Tensor tensor;
  // By subgraph: it gains an input for the state, and an output.
  std::vector<bool> enters;
  std::vector<bool> leaves;

  std::string input_name() const { return tensor.name + "_in"; }
  std::string output_name() const { return tensor.name + "_out"; }
};

// Where the variable must be passed. FAILED_PRECONDITION says why it cannot be.
absl::StatusOr<State> PlanState(const ir::Model& model,
                                const std::vector<std::vector<analysis::OpRef>>& callers,
                                const Variable& variable);

// Replaces the reads and writes of `states` in one subgraph, and widens its interface and calls.
void ThreadStates(const std::vector<State>& states, int graph, ir::Model& model);

}  // namespace litefit::passes
