#pragma once

#include <map>
#include <optional>

#include "core/ir/names.h"

namespace litefit::eval {

// The runtime tensors from which both an old value and its replacement can be evaluated. Where one
// holds indices, it comes with their exclusive bounds, which repeat along the tensor.
using RegionInputs = std::map<TensorId, Dims>;

// Nothing if an op between the values and any such tensors is not supported, or there are too many.
std::optional<RegionInputs> FindRegionInputs(Value old_value, Value new_value, TensorId first_new);

// The same for two regions that compute alike from inputs in the same order.
size_t HashRegion(Value old_value, Value new_value, const RegionInputs& inputs);

}  // namespace litefit::eval
