#pragma once

// Both runtimes look for some patterns of ops, and replace each with one kernel or with other
// weights. They check too little as they do. Each predicate is a hazard, named after its rule.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

bool CorrelationFused(const OpView& op);
bool GroupedScale(const OpView& op);
bool NormFarMean(const OpView& op);
bool NormOtherInput(const OpView& op);
// A case of output-fused-away.
bool OutputInsideNorm(const OpView& op);
bool SplitAdd(const OpView& op);
bool WideningMerged(const OpView& op);

// Whether the op becomes part of a layer norm's kernel, which computes in float32.
bool IsInsideNorm(const OpView& op);

}  // namespace litefit::targets::hazards
