#pragma once

// A check of a whole result against its original, which trusts no rewrite.

#include "absl/status/status.h"
#include "core/ir/model.h"
#include "core/ir/names.h"

namespace litefit::analysis {

// Fails unless every output that the two share is still written, from nothing that is unwritten,
// and still follows from each shared input that surely decided it. Both must pass ir::Verify, which
// rules out cycles.
absl::Status CheckDataFlow(const ir::Model& original, const ir::Model& result);

// By tensor: whether it depends on one of `sources`, other than through an op that `stops` it.
std::vector<bool> Downstream(const Graph& graph, absl::Span<const TensorId> sources,
                             const std::function<bool(const Node&)>& stops = nullptr);

}  // namespace litefit::analysis
