#pragma once

// What WebGPU lets the accelerator allocate and dispatch. Each predicate is a hazard, named after
// its rule.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

// Of a layer whose weights have rank 2 or more. Its outputs lie along the width of their texture,
// and the inputs of each tap or matrix along the height.
int64_t WeightTextureHeight(const Node& node);

bool BufferTooLarge(const OpView& op);
bool ReductionTooDeep(const OpView& op);
bool TableTooLarge(const OpView& op);
// For a layer with a constant matrix, and for any other product or convolution.
bool WeightsTooWide(const OpView& op);
bool WeightTextureTooLarge(const OpView& op);

}  // namespace litefit::targets::hazards
