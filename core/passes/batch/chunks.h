#pragma once

// The two ways to run a plan chunk by chunk, and what they share.

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "core/ops/builder.h"
#include "core/passes/batch/plan.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// For a static batch: a copy of the steps for each chunk.
absl::Status UnrollChunks(const BatchPlan& plan, int64_t max_rows, Graph& graph, Job& job);

// For a dynamic batch: a WHILE whose body is the steps.
absl::Status LoopOverChunks(const BatchPlan& plan, int64_t max_rows, ir::Model& model, int graph,
                            Job& job);

// From the tensors of the plan's graph to those of one chunk.
using TensorMap = absl::flat_hash_map<TensorId, TensorId>;

// Adds the steps to `to`, for a chunk of `rows` rows or of kUnknown many. `map` comes with the
// plan's inputs. `outside` gives each other operand that no step makes, told its parallel axis.
void CopySteps(const Graph& from, const BatchPlan& plan, int64_t rows, absl::string_view suffix,
               absl::FunctionRef<Value(Value operand, int axis)> outside, Graph& to,
               TensorMap& map);

// Joins two results of `reduction` over parts of the batch. Means come weighted, and are added.
Value MergeParts(OpCode reduction, Value a, Value b, ops::Builder& builder);

// Removes the steps, and lets `wholes`, one for each of the plan's results, take their place. The
// ops added since `start` then run in that order, before the finale and after all the rest.
void ReplaceSteps(const BatchPlan& plan, const Values& wholes, const Graph::Mark& start,
                  Graph& graph);

// Gives each op a position of its own, so that later edits cannot interleave the chunks.
void Resequence(const std::vector<OpId>& order, Graph& graph);

// The live ops from `first` on, in the order in which they were added.
std::vector<OpId> OpsFrom(const Graph& graph, OpId first);

}  // namespace litefit::passes
