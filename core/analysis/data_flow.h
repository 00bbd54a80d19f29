#pragma once

// A check of a whole result against its original, which trusts no rewrite.

#include "absl/status/status.h"
#include "core/ir/model.h"

namespace litefit::analysis {

// Fails unless every output that the two share is still written, from nothing that is unwritten,
// and still follows from each shared input that surely decided it. Both must pass ir::Verify, which
// rules out cycles.
absl::Status CheckDataFlow(const ir::Model& original, const ir::Model& result);

}  // namespace litefit::analysis
