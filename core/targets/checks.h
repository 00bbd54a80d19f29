#pragma once

// The per-op checks that both runtimes make, since they share that code. Each gives the rule by
// which the op is refused, or null.

#include "core/targets/op_view.h"
#include "core/targets/target.h"

namespace litefit::targets::checks {

// Null if `holds`.
inline const Rule* Require(bool holds, const Rule& rule) { return holds ? nullptr : &rule; }

// The first operand is a runtime tensor, and the others are constants.
const Rule* RuntimeData(const OpView& op);
// Two operands, not both constant.
const Rule* Binary(const OpView& op);
const Rule* Activation(const OpView& op);

const Rule* Blocks(const OpView& op);
const Rule* Convolution(const OpView& op);
const Rule* Cumsum(const OpView& op);
// MediaPipe's custom ops.
const Rule* Custom(const OpView& op);
const Rule* Depthwise(const OpView& op);
const Rule* Dequantize(const OpView& op);
const Rule* FullyConnected(const OpView& op);
const Rule* Gather(const OpView& op);
const Rule* Lstm(const OpView& op);
const Rule* OneHot(const OpView& op);
const Rule* OneHotRow(const OpView& op);
const Rule* Pad(const OpView& op);
const Rule* Reduce(const OpView& op);
const Rule* Resize(const OpView& op);
const Rule* Select(const OpView& op);
const Rule* SliceMasks(const OpView& op);
const Rule* Softmax(const OpView& op);

// Whether a slice's bounds give the result's shape when they are not clamped to the axes, for the
// runtimes do not clamp them. `extents` stands for the input's shape, `result` for the output's.
bool SliceFits(const OpView& op, DimSpan extents, DimSpan result);

// Whether PRELU's alpha has one value per channel, or one per element of a batch.
bool AlphaFits(const OpView& op);

}  // namespace litefit::targets::checks
