#pragma once

#include "absl/types/span.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

#define LITEFIT_REWRITE(name) extern const Rewrite name;
#include "core/rewrites/catalogue.inc"
#undef LITEFIT_REWRITE

// Only for --gather-strategy.
extern const Rewrite kSlicePerIndex;
extern const Rewrite kForcedOneHot;
extern const Rewrite kForcedSelectionMatrix;

// Every rewrite that the loop may try.
absl::Span<const Rewrite* const> LoopRewrites();

// The clean-ups that only --optimize tries.

extern const Rewrite kBroadcastInstead;
extern const Rewrite kCancelTransposes;
extern const Rewrite kComputeBeforeMoving;
extern const Rewrite kDelayFirstOperand;
extern const Rewrite kDelaySecondOperand;
extern const Rewrite kFoldPad;
extern const Rewrite kFoldScale;
extern const Rewrite kJoinAsGather;
extern const Rewrite kJoinAsHiddenGather;
extern const Rewrite kJoinPhases;
extern const Rewrite kKeepLayerAxes;
extern const Rewrite kKeepMatmulBatch;
extern const Rewrite kKnownRows;
extern const Rewrite kLookupAsGather;
extern const Rewrite kMergeLayers;
extern const Rewrite kMergeMoves;
extern const Rewrite kProjectHeads;
extern const Rewrite kReadUnreshaped;
extern const Rewrite kReduceUntransposed;
extern const Rewrite kRepeatAtOnce;
extern const Rewrite kScaleAfterMoving;
extern const Rewrite kSelectAsSum;
extern const Rewrite kShareScale;
extern const Rewrite kSkipTile;
extern const Rewrite kSlicesAsSplit;
extern const Rewrite kSplitLast;
extern const Rewrite kStackHeads;

}  // namespace litefit::rewrites
