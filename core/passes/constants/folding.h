#pragma once

// Folding in place, for the passes. Results keep their ids and names.

#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ir/model.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// Turns the op's results into constants, and gives the cost of that. Nothing if the kernel would
// fail, or a budget is spent. It is not undone.
std::optional<Cost> FoldInPlace(Graph& graph, OpId op, Job& job);

// Gives the label of a fold, or null to leave the op. `follows_a_fold` says that one of its
// operands has just been folded.
using FoldChoice = absl::FunctionRef<const Label*(const Node& node, bool follows_a_fold)>;

// Folds and journals the chosen ops, in the order in which they run.
absl::Status FoldOps(Graph& graph, FoldChoice choose, Job& job);

// Infers shapes through every graph, and folds SHAPE and RANK of static tensors together with the
// integer arithmetic on them, which makes more shapes static in turn.
absl::Status InferAndFoldShapes(ir::Model& model, Job& job);

}  // namespace litefit::passes
