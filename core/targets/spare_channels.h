#pragma once

// The GPU stores channels in fours, and most kernels compute on the spare ones too. Some count on
// those being zero, or finite. The predicates are hazards, each named after its rule.

#include "core/analysis/range.h"
#include "core/targets/op_view.h"

namespace litefit::targets::hazards {

// What the spare channels of an operand may hold, for ordinary data. Zero if it has none.
Interval SpareChannels(const OpView& op, int slot);

bool SpareChannelsNan(const OpView& op);
bool SpareChannelsPadded(const OpView& op);

}  // namespace litefit::targets::hazards
