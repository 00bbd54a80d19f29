#pragma once

#include "absl/status/statusor.h"
#include "core/ir/tensor.h"

namespace litefit::eval {

// A sparse constant with its zeros filled in. INVALID_ARGUMENT if its index does not fit its shape
// or its data.
absl::StatusOr<ir::Tensor> Densify(const ir::Tensor& sparse);

}  // namespace litefit::eval
