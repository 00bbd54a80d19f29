#pragma once

// The composite and custom ops that LiteRT's accelerator has kernels for. Their operands are
// checked as its source does; their own attributes are not.

#include "core/targets/op_view.h"

namespace litefit::targets::composites {

// Each gives the rule by which the op is refused, or null.
const Rule* Custom(const OpView& op);
const Rule* OnWeb(const OpView& op);
const Rule* OnNative(const OpView& op);

// LiteRT-LM's kernels share a cache that is laid out in their own way, and updated in place.
bool NeedsWhole(const OpView& op);

}  // namespace litefit::targets::composites
