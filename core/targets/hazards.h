#pragma once

// The hazards that several runtimes have, each named after its rule, and what they rest on.

#include "core/analysis/range.h"
#include "core/targets/op_view.h"
#include "core/targets/runtime.h"

namespace litefit::targets::hazards {

// Those that all have.
absl::Span<const Hazard> Shared();

// Each runtime has its own rule for some of these.
bool LastAxisMisplaced(const OpView& op);
// Whether dropping the reduced axes moves the others.
bool MeanMovesAxes(const OpView& op);

// The ops that take quantised weights.
bool ReadsWeights(OpCode code);
// Whether its scales are of a kind that is neither one for all nor one per channel.
inline bool IsBlockwise(const Tensor& tensor) {
  return tensor.quantization && tensor.quantization->opaque;
}

// Whether a layer's result is laid out otherwise than its input, apart from the channels.
bool RegroupsRows(const OpView& op);
// Whether a BATCH_MATMUL's operands differ from its result in the number of matrices.
bool BroadcastsMatrices(const OpView& op);

// extreme_values.cc

// Whether the op's data reaches minus infinity, in the precision that the GPU computes in.
bool ReadsMinusInfinity(const OpView& op);
// Whether a SOFTMAX's logits may all lie so far below its spare channels that the exponential of
// those overflows. That is known where constants, the caller's inputs or measured ranges put them
// there. How low a layer takes them, the file does not say.
enum class LowLogits : uint8_t { kNever, kUnproven, kKnown };
LowLogits LogitsBelowSpare(const OpView& op);
// The same for the shares that it stores in those channels, in the GPU's precision.
LowLogits SpareSharesOverflow(const OpView& op, const Interval& spare);
// The value of a PADV2 is printed into its kernel's text, unless the op is merged into a pool.
bool PrintsPadValue(const OpView& op);

bool MaxPoolFloor(const OpView& op);
bool PadValueIgnored(const OpView& op);
bool PadValueInfinite(const OpView& op);
bool PadValueRounded(const OpView& op);

// float_indices.cc

// The ops that the hazard concerns.
bool MayHoldIndices(OpCode code);
bool Fp16Index(const OpView& op);

// matched_kernels.cc

bool CorrelationFused(const OpView& op);
bool GroupedScale(const OpView& op);
bool NormFarMean(const OpView& op);
bool NormFlatRows(const OpView& op);
bool NormOtherInput(const OpView& op);
// A case of output-fused-away.
bool OutputInsideNorm(const OpView& op);
bool SplitAdd(const OpView& op);
bool WideningMerged(const OpView& op);

// Whether a layer becomes a convolution, whose weights lie unpacked in a texture.
bool HasManyRows(const OpView& op);
// Whether the op becomes part of a layer norm's kernel, which computes in float32.
bool IsInsideNorm(const OpView& op);

// size_limits.cc

// Of a layer whose weights have rank 2 or more. Its outputs lie along the width of their texture,
// and the inputs of each tap or matrix along the height.
int64_t WeightTextureHeight(const Node& node);

bool BufferTooLarge(const OpView& op);
bool ReductionTooDeep(const OpView& op);
bool TableTooLarge(const OpView& op);
// For a layer with a constant matrix, and for any other product or convolution.
bool WeightsTooWide(const OpView& op);
bool WeightTextureTooLarge(const OpView& op);

// spare_channels.cc

// What the spare channels of an operand may hold, for ordinary data. Zero if it has none.
Interval SpareChannels(const OpView& op, int slot);

bool SpareChannelsNan(const OpView& op);
bool SpareChannelsPadded(const OpView& op);

// special_values.cc

bool AngleOfZero(const OpView& op);
bool BitcastWidth(const OpView& op);
bool CastSaturates(const OpView& op);
bool LogOfZero(const OpView& op);
bool ReadsLogOfZero(const OpView& op);
bool NanTest(const OpView& op);
bool NegativeBase(const OpView& op);

}  // namespace litefit::targets::hazards
