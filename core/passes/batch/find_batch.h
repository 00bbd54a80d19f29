#pragma once

// A file does not say which inputs hold a batch, nor along which axis. This decides.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/ir/names.h"
#include "core/passes/batch/plan.h"

namespace litefit::passes {

// The name of the body of a loop over chunks of `max_rows`, by which a later run knows it.
std::string LoopBodyName(int64_t max_rows);

// The likeliest holder of a batch first: a dynamic first axis, then the higher rank.
std::vector<TensorId> BatchCandidates(const Graph& graph);

struct FoundBatch {
  // kUnknown if it is dynamic.
  int64_t size = 0;
  // Nothing if the batch has at most `max_rows` rows, or is already cut into such chunks.
  std::optional<BatchPlan> plan;
};

// The batch of one input: its first axis, unless another reaches an axis that an op calls its
// batch, as in a time-major model. Fails as PlanBatch does.
absl::StatusOr<FoundBatch> FindBatch(const ir::Model& model, int graph, TensorId input,
                                     int64_t max_rows, bool exact);

}  // namespace litefit::passes
