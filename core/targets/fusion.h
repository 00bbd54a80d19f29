#pragma once

// Before they compile, both runtimes merge some ops and drop others, and check too little as they
// do. The predicates that end in a rule's name are hazards of both.

#include <optional>

#include "core/targets/op_view.h"

namespace litefit::targets::fusion {

// The op that follows on the GPU, if there is just one, looking through reshapes that do nothing.
std::optional<OpView> Successor(const OpView& op);

// The split that gives a concatenation all its inputs and feeds nothing else, if there is one.
std::optional<OpView> FeedingSplit(const OpView& op);

// Whether the concatenation gives anything but the input of its feeding split.
bool Rearranges(const OpView& op, const OpView& split);

bool HasActivation(const OpView& op);

bool IdleOpDropped(const OpView& op);
bool OutputFusedAway(const OpView& op);
bool PadMerged(const OpView& op);
bool SingleConcat(const OpView& op);

}  // namespace litefit::targets::fusion
