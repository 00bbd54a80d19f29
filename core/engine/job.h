#pragma once

#include <utility>

#include "core/base/monitor.h"
#include "core/engine/journal.h"
#include "core/engine/request.h"
#include "core/eval/folder.h"
#include "core/ir/constant_budget.h"
#include "core/ir/model.h"

namespace litefit::engine {

// What a whole-model pass works with. A pass records every change in the journal, and one whose
// goal already holds changes nothing.
struct Job {
  // `input` is the model as it was read, from a file of `input_bytes`.
  Job(Request asked, const ir::Model& input, int64_t input_bytes, Monitor& watcher)
      : request(std::move(asked)),
        monitor(watcher),
        budget(input_bytes, watcher),
        folder(input_bytes, watcher),
        journal(input) {
    request.folder = &folder;
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  Request request;
  Monitor& monitor;
  ir::ConstantBudget budget;
  eval::Folder folder;
  Journal journal;
};

// Where an op of `graph` stems from.
inline Site SiteOf(const ir::Graph& graph, ir::OpId op) {
  return {graph.origin, graph.op(op).origin};
}

}  // namespace litefit::engine
