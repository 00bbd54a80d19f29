#pragma once

// The clean-ups that only --optimize tries.

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

extern const Rewrite kBroadcastInstead;
extern const Rewrite kCancelTransposes;
extern const Rewrite kFoldPad;
extern const Rewrite kFoldScale;
extern const Rewrite kJoinAsGather;
extern const Rewrite kJoinAsHiddenGather;
extern const Rewrite kKeepLayerAxes;
extern const Rewrite kKeepMatmulBatch;
extern const Rewrite kMergeMoves;
extern const Rewrite kRepeatAtOnce;

}  // namespace litefit::rewrites
