#pragma once

#include "core/ir/graph.h"

namespace litefit::ir {

// Brings the recorded shapes of an op's results in line with what its kernel will compute, since
// runtimes ignore the record and converters often leave it vague or stale. Not undone.
void RefineResults(Graph& graph, OpId op);

}  // namespace litefit::ir
