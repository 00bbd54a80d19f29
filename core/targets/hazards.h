#pragma once

// The hazards that both runtimes have, each named after its rule.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

bool ConstantData(const OpView& op);
bool CumsumOptions(const OpView& op);
bool EmptyTensor(const OpView& op);
bool GatherBatchDims(const OpView& op);
bool IgnoredActivation(const OpView& op);
bool LastAxisMisplaced(const OpView& op);
bool LeakySlope(const OpView& op);
bool OneHotAxis(const OpView& op);
bool OneHotNonFinite(const OpView& op);
bool PadFirstAxis(const OpView& op);
bool PreluBatch(const OpView& op);
bool RuntimeWeights(const OpView& op);
bool SelectConditionRank(const OpView& op);
// A case of broadcast-layout.
bool SelectLayout(const OpView& op);
bool SliceBeginUnclamped(const OpView& op);
bool TransposeConvActivation(const OpView& op);
bool TransposeConvPadding(const OpView& op);

// The ops that take quantised weights.
bool ReadsWeights(OpCode code);
// Whether its scales are of a kind that is neither one for all nor one per channel.
inline bool IsBlockwise(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->opaque;
}

// Whether a BATCH_MATMUL's operands differ from its result in the number of matrices.
bool BroadcastsMatrices(const OpView& op);

}  // namespace litefit::targets::hazards
