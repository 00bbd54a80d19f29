#pragma once

#include "core/analysis/interval.h"
#include "core/ir/names.h"

namespace litefit::analysis {

// What a value is taken to be when nothing bounds it.
inline constexpr Interval kOrdinary = {-3, 3};

// The real values that a tensor reaches when all that no constant decides is ordinary. It is no
// bound: it shows where a model's own constants, such as a mask or a scale, take it to an extreme.
// It looks back over a few ops only.
Interval OrdinaryRange(Value value);

}  // namespace litefit::analysis
