// --state-as-io: a fused LSTM, RNN or SVDF keeps its state from call to call, in tensors that it
// updates in place. Plain ops cannot, so the caller carries it.
//
//   y = LSTM(x, h, c)  =>  y, h_out, c_out = steps(x, h_in, c_in)

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/analysis/call_graph.h"
#include "core/passes/ports.h"
#include "core/passes/recurrent/cells.h"
#include "core/passes/state/state_ports.h"

namespace litefit::passes {
namespace {

constexpr Label kLabel = {"unroll-recurrent",
                          "Writes out each step of a fused LSTM, RNN or SVDF, whose state becomes "
                          "inputs and outputs.",
                          Fidelity::kRounding};
constexpr Label kInFloat = {"dequantize-recurrent",
                            "Writes out a quantised LSTM or SVDF in float, with its state as "
                            "float inputs and outputs.",
                            Fidelity::kLossy};

Values StateOf(const Node& node) {
  Values states;
  for (const Value input : node.inputs()) {
    if (input.tensor().is_variable) states.push_back(input);
  }
  return states;
}

absl::Status MayUnroll(const Node& node, const Label& label, bool is_called,
                       const Request& request) {
  const Values states = StateOf(node);
  const auto is_shared = [&](Value state) {
    return state.users().size() != 1 || std::ranges::count(states, state) != 1 ||
           state.is_graph_input() || state.is_graph_output() || state.producer();
  };
  if (is_called) return Decline("it is in a subgraph that an op calls");
  if (std::ranges::any_of(states, is_shared)) return Decline("its state is used elsewhere too");
  if (&label == &kInFloat && !(request.options.dequantize() && request.options.state_as_io()))
    return Decline("it has state and computes in integers; it needs --state-as-io and --dequantize",
                   kNeedsStateInPorts | kNeedsFloats);
  if (!request.options.state_as_io())
    return Decline("it keeps state between calls, which --state-as-io hands to the caller",
                   kNeedsStateInPorts);
  if (&label == &kLabel && request.options.exact_only())
    return Decline("it changes rounding, which --exact-only forbids");
  return absl::OkStatus();
}

struct Carried {
  Value stored;
  Value input;
  Value output;
};

absl::StatusOr<std::vector<Carried>> Unroll(const Node& node, Graph& graph, Builder& b) {
  std::vector<Carried> carried;
  StateValues values;
  for (const Value stored : StateOf(node)) {
    Tensor port;
    port.set_shape(stored.shape());
    values[stored.id()] = {graph, graph.AddTensor(std::move(port))};
    carried.push_back({stored, values[stored.id()]});
  }
  ASSIGN_OR_RETURN(const Values results, UnrollCells(node, values, b));
  for (Carried& state : carried)
    state.output = b.Copy(values[state.stored.id()], state.stored.shape());
  for (size_t slot = 0; slot < results.size(); ++slot) b.Replace(node.output(slot), results[slot]);
  RETURN_IF_ERROR(b.status());
  return carried;
}

void Expose(const Carried& carried, int index, absl::flat_hash_set<std::string>& taken,
            ir::Model& model, Journal& journal) {
  const std::string& name = carried.stored.tensor().name;
  State state = {.tensor = carried.input.tensor()};
  NamePorts(name, taken, state);
  model.graphs[index].mutable_tensor(carried.input.id()).name = state.input_name();
  model.graphs[index].mutable_tensor(carried.output.id()).name = state.output_name();
  AppendInput(model, index, carried.input.id());
  AppendOutput(model, index, carried.output.id());
  v1::StateVariable entry;
  entry.mutable_initial_shape()->Add(state.tensor.shape.begin(), state.tensor.shape.end());
  entry.add_initial_value(0);
  RecordPorts(name, state, std::move(entry), journal);
}

absl::Status UnrollRecurrent(ir::Model& model, Job& job) {
  std::vector<std::vector<analysis::OpRef>> callers;
  absl::flat_hash_set<std::string> taken;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    Graph& graph = model.graphs[index];
    const int64_t earlier = job.journal.changes();
    for (const Node node : LiveNodes(graph)) {
      if (!IsRecurrent(node.code()) || StateOf(node).empty()) continue;
      const Label& label = node.input(0).type() == Type::kF32 ? kLabel : kInFloat;
      if (job.request.Disables(label.name)) continue;
      RETURN_IF_ERROR(job.monitor.Poll());
      if (callers.empty()) {
        callers = analysis::Callers(model);
        taken = PortNames(model);
      }
      Transaction edit(graph, job);
      Builder b(graph, node.id(), job.budget);
      const absl::Status allowed = MayUnroll(node, label, !callers[index].empty(), job.request);
      const absl::StatusOr<std::vector<Carried>> carried =
          allowed.ok() ? Unroll(node, graph, b) : allowed;
      if (carried.ok()) {
        for (const Carried& state : *carried) Expose(state, index, taken, model, job.journal);
        graph.RemoveOp(node.id());
        RETURN_IF_ERROR(b.Commit());
      }
      edit.Settle(carried.status(), label, node.id());
    }
    if (job.journal.changes() > earlier) graph.Renumber();
  }
  return absl::OkStatus();
}

}  // namespace

extern const Pass kUnrollRecurrent = {{&kLabel, &kInFloat},
                                      UnrollRecurrent,
                                      Trigger::kFlag,
                                      targets::kListOf<rules::kVariableTensor>};

}  // namespace litefit::passes
