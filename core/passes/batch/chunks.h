#pragma once

// The two ways to run a plan chunk by chunk, and what they share.

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ir/model.h"
#include "core/ops/builder.h"
#include "core/passes/batch/plan.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// For a static batch: a copy of the steps for each chunk.
absl::Status UnrollChunks(const BatchPlan& plan, int64_t max_rows, ir::Graph& graph, Job& job);

// For a dynamic batch: a WHILE whose body is the steps.
absl::Status LoopOverChunks(const BatchPlan& plan, int64_t max_rows, ir::Model& model, int graph,
                            Job& job);

// From the tensors of the plan's graph to those of one chunk.
using TensorMap = absl::flat_hash_map<ir::TensorId, ir::TensorId>;

// Adds the steps to `to`, for a chunk of `rows` rows or of kUnknown many. `map` comes with the
// plan's inputs. `outside` gives each other operand that no step makes, told its parallel axis.
void CopySteps(const ir::Graph& from, const BatchPlan& plan, int64_t rows, absl::string_view suffix,
               absl::FunctionRef<ir::Value(ir::Value operand, int axis)> outside, ir::Graph& to,
               TensorMap& map);

// Joins two results of `reduction` over parts of the batch. Means come weighted, and are added.
ir::Value MergeParts(ir::OpCode reduction, ir::Value a, ir::Value b, ops::Builder& builder);

// Removes the steps, and lets `wholes`, one for each of the plan's results, take their place. The
// ops added since `start` then run in that order, before the finale and after all the rest.
void ReplaceSteps(const BatchPlan& plan, const ir::Values& wholes, const ir::Graph::Mark& start,
                  ir::Graph& graph);

// Gives each op a position of its own, so that later edits cannot interleave the chunks.
void Resequence(const std::vector<ir::OpId>& order, ir::Graph& graph);

// The live ops from `first` on, in the order in which they were added.
std::vector<ir::OpId> OpsFrom(const ir::Graph& graph, ir::OpId first);

}  // namespace litefit::passes
