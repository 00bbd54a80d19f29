#pragma once

// Fused LSTM, RNN and SVDF ops as plain ones.

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// The float value that each tensor of state has.
using StateValues = absl::flat_hash_map<TensorId, Value>;

bool IsRecurrent(OpCode code);

// The op's results. `states` has its state before the call, and gets that after it. An op with
// quantised activations is computed in float.
absl::StatusOr<Values> UnrollCells(const Node& node, StateValues& states, Builder& b);

}  // namespace litefit::passes
