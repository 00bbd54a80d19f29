#pragma once

#include "absl/status/status.h"
#include "core/ir/model.h"

namespace litefit::ir {

// Checks what the rest of core relies on, and says which op or tensor breaks it: no tensor has two
// sources or has lost its own to an edit, there is no cycle of ops or of calls, subgraph and
// signature indices are in range, shapes and quantisation are sane, and constants have the bytes
// that their shapes need. It does not check an op's operands. Fails with INVALID_ARGUMENT.
absl::Status Verify(const Model& model);

// The part of that which a new shape can break: scales per channel must match their axis.
absl::Status VerifyQuantization(const Tensor& tensor);

}  // namespace litefit::ir
