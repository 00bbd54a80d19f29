#pragma once

// The GPU stores channels in fours, and elementwise ops compute on the spare ones too. Some kernels
// count on those being zero, or finite. Both predicates are hazards of both runtimes.

#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

bool SpareChannelsNan(const OpView& op);
bool SpareChannelsPadded(const OpView& op);

}  // namespace litefit::targets::hazards
