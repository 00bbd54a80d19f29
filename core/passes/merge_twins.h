#pragma once

#include "core/passes/pass.h"

namespace litefit::passes {

inline constexpr Label kMergeTwins = {"merge-twins",
                                      "Computes once what several ops compute alike."};

// Where that adds no finding.
absl::Status MergeTwins(Graph& graph, Job& job);

}  // namespace litefit::passes
