#pragma once

#include "absl/status/statusor.h"
#include "core/tflite/graph_plan.h"
#include "core/tflite/sink.h"

namespace litefit::tflite {

// What the IR says of the op wins; its extras add only what still applies to it.
absl::StatusOr<TableRef> WriteOp(const ir::Op& op, const GraphPlan& plan, Sink& sink);

}  // namespace litefit::tflite
