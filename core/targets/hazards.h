#pragma once

// The hazards that both runtimes have, each named after its rule.

#include "core/targets/runtime.h"

namespace litefit::targets::hazards {

absl::Span<const Hazard> Shared();

// Each runtime has its own rule for some of these.
bool LastAxisMisplaced(const OpView& op);

// The ops that take quantised weights.
bool ReadsWeights(OpCode code);
// Whether its scales are of a kind that is neither one for all nor one per channel.
inline bool IsBlockwise(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->opaque;
}

// Whether a BATCH_MATMUL's operands differ from its result in the number of matrices.
bool BroadcastsMatrices(const OpView& op);

}  // namespace litefit::targets::hazards
