#pragma once

// All that a file of op definitions is written with.

#include "absl/types/span.h"
#include "core/ops/op_def.h"
#include "core/ops/options.h"
#include "core/ops/reader_parts.h"
#include "core/ops/shape_rule.h"
#include "core/ops/traits.h"
#include "core/ops/version_rule.h"

namespace litefit::ops {

inline double Truth(bool holds) { return holds ? 1 : 0; }
inline Interval Flags(const OperandRanges& /*x*/) { return {0, 1}; }

}  // namespace litefit::ops
