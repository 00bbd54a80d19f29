#pragma once

// What the interpreter works out from constants and shapes while it allocates. GPU runtimes start
// only on a model in which that settles every size.

#include "core/ir/names.h"

namespace litefit::analysis {

// True of a constant too.
bool KnownAtStartUp(const Graph& graph, TensorId id);

// Whether the size of the op's result depends on a value that is not known at start-up.
bool IsSizedAtRunTime(const Node& node);

// Whether it depends on a value that is neither a constant nor, for a RESHAPE, a shape.
bool IsSizedByArithmetic(const Node& node);

// Whether the op is a step of the start-up arithmetic by which another op sizes its result.
bool ComputesASize(const Node& node);

// Whether it would be, if the other steps were of the right kind and type.
bool FeedsASize(const Node& node);

}  // namespace litefit::analysis
