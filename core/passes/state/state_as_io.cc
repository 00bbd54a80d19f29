// --state-as-io: no GPU runtime has variables, but a caller can carry the state from call to call.
//
//   y = f(x, READ_VARIABLE(v)); ASSIGN_VARIABLE(v, g(x))  =>  y = f(x, v_in); v_out = g(x)

#include <algorithm>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "core/analysis/call_graph.h"
#include "core/eval/fold.h"
#include "core/passes/pass.h"
#include "core/passes/ports.h"
#include "core/passes/state/normalize.h"
#include "core/passes/state/state_ports.h"
#include "core/passes/state/thread_state.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"state-as-io",
                          "Turns variables that the model writes into inputs and outputs."};

absl::Status DescribeInitialValue(Value initial, ir::ConstantBudget& budget,
                                  v1::StateVariable& entry) {
  if (!StoredConstant(initial)) return Decline("their initial values are computed at run time");
  RETURN_IF_ERROR(budget.Reserve(ir::Times(initial.element_count(), sizeof(double))));
  Tensor tensor = initial.tensor();
  if (!initial.is_constant() && eval::FoldSupport(initial.producer()) != ops::Support::kNone) {
    ASSIGN_OR_RETURN(std::vector<Tensor> dequantized, eval::Fold(initial.producer()));
    tensor = std::move(dequantized.front());
  }
  std::optional<std::vector<double>> numbers = ReadNumbers(tensor);
  if (!numbers) return Decline("their initial values are not plain numbers in this file");
  if (!numbers->empty() && std::ranges::count(*numbers, numbers->front()) == std::ssize(*numbers)) {
    budget.Release(std::ssize(*numbers) * int64_t{sizeof(double)});
    numbers->resize(1);
  }
  entry.mutable_initial_shape()->Add(tensor.shape.begin(), tensor.shape.end());
  entry.mutable_initial_value()->Add(numbers->begin(), numbers->end());
  return absl::OkStatus();
}

absl::Status StateAsIo(ir::Model& model, Job& job) {
  if (!job.request.options.state_as_io()) return absl::OkStatus();
  if (!HasVariables(model)) return absl::OkStatus();
  ASSIGN_OR_RETURN(ir::Model threaded, NormalizeVariables(model, job));
  const std::vector<std::vector<analysis::OpRef>> callers = analysis::Callers(threaded);
  absl::flat_hash_set<std::string> taken = PortNames(threaded);
  std::vector<State> states;
  std::vector<analysis::OpRef> initializations;
  std::map<std::string, std::vector<std::string>> left;
  for (const Variable& variable : FindVariables(threaded)) {
    RETURN_IF_ERROR(job.monitor.Poll());
    if (variable.writes.empty()) continue;
    absl::StatusOr<State> state = PlanState(threaded, callers, variable);
    absl::Status status = state.status();
    v1::StateVariable entry;
    if (const Value initial = InitialValue(threaded, variable); initial && status.ok()) {
      status = DescribeInitialValue(initial, job.budget, entry);
    }
    if (!status.ok()) {
      left[std::string(status.message())].push_back(variable.name());
      continue;
    }
    NamePorts(variable.name(), taken, *state);
    const analysis::OpRef write = variable.writes.front();
    job.journal.Applied(kLabel, SiteOf(threaded.graphs[write.graph], write.op));
    RecordPorts(variable.name(), *state, std::move(entry), job.journal);
    states.push_back(*std::move(state));
    std::ranges::copy(variable.initializations, std::back_inserter(initializations));
  }
  for (const auto& [reason, names] : left) {
    job.journal.Skipped(kLabel,
                        Decline(absl::StrCat("Still variables: ", ListNames(names), ": ", reason)));
  }
  if (states.empty()) return absl::OkStatus();

  for (const analysis::OpRef write : initializations)
    threaded.graphs[write.graph].RemoveOp(write.op);
  for (int graph = 0; graph < std::ssize(threaded.graphs); ++graph) {
    RETURN_IF_ERROR(job.monitor.Poll());
    ThreadStates(states, graph, threaded);
  }
  RemoveLeftovers(threaded);
  model = std::move(threaded);
  return absl::OkStatus();
}

}  // namespace

extern const Pass kStateAsIo = {{&kLabel}, StateAsIo};

}  // namespace litefit::passes
