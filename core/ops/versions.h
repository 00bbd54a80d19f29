#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/names.h"

namespace litefit::ops {

// The lowest version of the op whose CPU kernel takes these operands and options. Nothing if the
// CPU has no kernel for their types or ranks, or if we do not know the op's versions. The op need
// not be in `graph` yet, but its tensors must.
std::optional<int32_t> RequiredVersion(const Graph& graph, const Op& op);

}  // namespace litefit::ops
