#pragma once

#include "core/base/monitor.h"
#include "core/engine/journal.h"
#include "core/engine/request.h"
#include "core/ir/constant_budget.h"
#include "core/ir/model.h"

namespace litefit::engine {

// What a whole-model pass works with. A pass is `absl::Status Pass(ir::Model&, Job&)`. It records
// every change in the journal, and one whose goal already holds changes nothing.
struct Job {
  const Request& request;
  Monitor& monitor;
  ir::ConstantBudget& budget;
  Journal journal;
};

// Where an op of `graph` stems from.
inline Site SiteOf(const ir::Graph& graph, ir::OpId op) {
  return {graph.origin, graph.op(op).origin};
}

}  // namespace litefit::engine
