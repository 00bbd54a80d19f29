#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "core/base/monitor.h"
#include "core/engine/allowance.h"
#include "core/engine/journal.h"
#include "core/engine/memo.h"
#include "core/engine/request.h"
#include "core/engine/trace.h"
#include "core/engine/working_memory.h"
#include "core/eval/constant_folder.h"
#include "core/ir/constant_budget.h"
#include "core/ir/names.h"

namespace litefit::engine {

// What a whole-model pass works with. A pass records every change in the journal, and one whose
// goal already holds changes nothing.
struct Job {
  // `input` is the model as it was read, from a file of `file_bytes`.
  Job(Request asked, const ir::Model& input, int64_t file_bytes, Monitor& watcher,
      eval::CheckMemo& known_checks)
      : request(std::move(asked)),
        input_bytes(file_bytes),
        monitor(watcher),
        checks(known_checks),
        memory(watcher),
        budget(file_bytes, watcher),
        folder(file_bytes, watcher),
        journal(input) {
    request.folder = &folder;
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  Request request;
  const int64_t input_bytes;
  Monitor& monitor;
  // It may outlast the job.
  eval::CheckMemo& checks;
  WorkingMemory memory;
  ir::ConstantBudget budget;
  eval::ConstantFolder folder;
  SearchMemo memo;
  // For the model that the loop began with.
  Allowance allowance;
  Journal journal;
  Trace trace{request};
  // Set for a trial, of which only the verdicts are wanted, and what would improve them.
  std::function<bool(const std::vector<targets::Assessment>&)> is_no_better_than_call;
  bool is_trial() const { return is_no_better_than_call != nullptr; }
  // False for a preview of savings, which checks no values and makes no new weights.
  bool reads_weights = true;
  // For each op of the result that keeps a finding, by subgraph and id.
  std::map<std::pair<int, OpId>, Remarks> remarks;
};

// Where an op of `graph` stems from.
inline Site SiteOf(const Graph& graph, OpId op) { return {graph.origin, graph.op(op).origin}; }

}  // namespace litefit::engine
