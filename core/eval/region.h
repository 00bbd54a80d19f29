#pragma once

#include <map>
#include <optional>

#include "core/ir/value.h"

namespace litefit::eval {

// The runtime tensors from which both an old value and its replacement can be evaluated. Where one
// holds indices, it comes with their exclusive bounds, which repeat along the tensor.
using RegionInputs = std::map<ir::TensorId, ir::Dims>;

// Nothing if an op between the values and any such tensors is not supported, or there are too many.
std::optional<RegionInputs> FindRegionInputs(ir::Value old_value, ir::Value new_value,
                                             ir::TensorId first_new);

}  // namespace litefit::eval
