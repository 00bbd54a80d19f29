#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/ir/model.h"
#include "core/tflite/extras.h"
#include "core/tflite/sink.h"

namespace litefit::tflite {

// Which of a graph's ops and tensors go into the file, and under which indices.
struct GraphPlan {
  const ir::Graph* graph = nullptr;
  // Each in the order of the file.
  std::vector<ir::OpId> ops;
  std::vector<ir::TensorId> tensors;
  // By tensor id; -1 for a tensor that is left out.
  std::vector<int32_t> indices;

  int32_t IndexOf(ir::TensorId id) const { return id == ir::kNoTensor ? -1 : indices[id]; }
  std::vector<int32_t> IndicesOf(absl::Span<const ir::TensorId> ids) const;
};

absl::StatusOr<GraphPlan> PlanGraph(const ir::Model& model, int index, const ModelExtras& source);

// Null unless the tensor's quantisation is opaque and comes from `source`.
const OpaqueQuantization* FindOpaqueQuantization(const ir::Tensor& tensor,
                                                 const ModelExtras& source);

// What the IR says of the op wins; its extras add only what still applies to it.
absl::StatusOr<TableRef> WriteOp(const ir::Op& op, const GraphPlan& plan, Sink& sink);

}  // namespace litefit::tflite
