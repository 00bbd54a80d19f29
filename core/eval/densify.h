#pragma once

#include "absl/status/statusor.h"
#include "core/ir/names.h"

namespace litefit::eval {

// A sparse constant with its zeros filled in. INVALID_ARGUMENT if its index does not fit its shape
// or its data.
absl::StatusOr<Tensor> Densify(const Tensor& sparse);

}  // namespace litefit::eval
