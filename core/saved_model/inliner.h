#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/saved_model/body.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// Calls and control flow are followed by recursion.
inline constexpr int kDeepestCall = 100;

// Both give a body without Identity nodes on resource handles, and without calls, but for those
// of functions that are marked `_implements`. It has every node that may run, needed by the results
// or not.

// The part of the graph that computes the tensors `fetches` from the tensors `feeds`. A fetch of
// the form "^node" runs the node and gives no result.
absl::StatusOr<Body> InlineGraph(const std::vector<std::string>& feeds,
                                 const std::vector<std::string>& fetches, Program& program);

// `depth` is the number of calls that lead to it, at least 1.
absl::StatusOr<Body> InlineFunction(const tf::Function& function, int depth, Program& program);

// The node in "node", "node:1" or "^node".
absl::string_view NodeOf(absl::string_view tensor);

}  // namespace litefit::saved_model
