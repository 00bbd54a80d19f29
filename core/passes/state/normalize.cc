#include "core/passes/state/normalize.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "core/analysis/call_graph.h"
#include "core/eval/fold.h"
#include "core/ops/refine.h"
#include "core/passes/constants/folding.h"
#include "core/passes/ports.h"
#include "core/passes/state/copies.h"
#include "core/passes/state/variables.h"

namespace litefit::passes {
namespace {

template <typename List>
List Without(List list, size_t index) {
  list.erase(list.begin() + index);
  return list;
}

void AddHandle(const Node& handle, TensorId result, Graph& graph) {
  graph.AddOp(
      {.code = kVarHandle, .outputs = {result}, .attributes = handle.attributes(), .position = -1});
}

// Whether a WHILE hands its operand on unchanged from turn to turn.
bool PassesThrough(const ir::Model& model, const Node& loop, size_t slot) {
  const Graph& body = model.graphs[CalledGraphs(loop.op()).back()];
  return slot < body.outputs().size() && body.outputs()[slot] == body.inputs()[slot] &&
         loop.output(slot);
}

// Takes one handle out of the operands of a WHILE or an IF, and says whether there was one.
bool SinkHandle(ir::Model& model, Graph& graph, OpId& id) {
  const Node call(graph, id);
  const bool is_loop = call.code() == kWhile;
  // The first operand of IF is its condition.
  const size_t skipped = is_loop ? 0 : 1;
  const std::vector<int> callees = CalledGraphs(call.op());
  for (const int callee : callees) {
    if (model.graphs[callee].inputs().size() + skipped != call.op().inputs.size()) return false;
  }
  for (size_t slot = skipped; slot < call.op().inputs.size(); ++slot) {
    const Node handle = call.input(slot).producer();
    if (handle.code() != kVarHandle || handle.op().opaque) continue;
    if (is_loop && !PassesThrough(model, call, slot)) continue;
    for (const int callee : callees) {
      Graph& inner = model.graphs[callee];
      const TensorId parameter = inner.inputs()[slot - skipped];
      inner.set_inputs(Without(inner.inputs(), slot - skipped));
      if (!inner.IsInput(parameter)) AddHandle(handle, parameter, inner);
    }
    Op narrower = call.op();
    narrower.inputs = Without(narrower.inputs, slot);
    graph.RemoveOp(id);
    if (is_loop) {
      Graph& body = model.graphs[callees.back()];
      body.set_outputs(Without(body.outputs(), slot));
      AddHandle(handle, narrower.outputs[slot], graph);
      narrower.outputs = Without(narrower.outputs, slot);
    }
    id = graph.AddOp(std::move(narrower));
    return true;
  }
  return false;
}

absl::Status SinkHandles(ir::Model& model, Monitor& monitor) {
  const std::vector<std::vector<analysis::OpRef>> callers = analysis::Callers(model);
  const std::vector<int> entries = analysis::EntryGraphs(model);
  const auto has_one_caller = [&](int graph) {
    return callers[graph].size() == 1 && !std::ranges::binary_search(entries, graph);
  };
  // A graph is visited after its caller, which may have given it handles to pass on.
  std::vector<int> pending = entries;
  while (!pending.empty()) {
    Graph& graph = model.graphs[pending.back()];
    pending.pop_back();
    for (OpId id : graph.Schedule()) {
      const Op& op = graph.op(id);
      const std::vector<int> callees = CalledGraphs(op);
      if (!AnyOf<kWhile, kIf>(op.code) || op.opaque) continue;
      if (!std::ranges::all_of(callees, has_one_caller)) continue;
      while (SinkHandle(model, graph, id)) RETURN_IF_ERROR(monitor.Poll());
      pending.insert(pending.end(), callees.begin(), callees.end());
    }
  }
  return absl::OkStatus();
}

// Each read gets the value that the graph has just written.
void ForwardWrites(Graph& graph) {
  Copies copies(graph);
  std::map<VariableKey, Value> written;
  for (const Node& node : ScheduledNodes(graph)) {
    const Node handle = HandleOf(node);
    if (!handle) {
      if (node.code() != kVarHandle && graph.HasSideEffects(node.op())) written.clear();
    } else if (node.code() == kAssignVariable) {
      written[KeyOf(handle)] = node.input(1);
    } else if (const Value value = written[KeyOf(handle)];
               value && !value.tensor().unranked && value.type() == node.output().type()) {
      graph.RemoveOp(node.id());
      copies.Add(value.id(), node.output().id(), node.op());
    }
  }
  copies.Elide();
}

// DEQUANTIZE stays, so that small weights stay small.
void FoldConstants(Graph& graph, Job& job) {
  for (const OpId id : graph.Schedule()) {
    ops::RefineResults(graph, id);
    if (graph.op(id).code != kDequantize && eval::FoldSupport({graph, id}) == ops::Support::kExact)
      FoldInPlace(graph, id, job);
  }
}

}  // namespace

bool HasVariables(const ir::Model& model) {
  return AnyNode(model, [](const Node& node) { return node.Is(kVarHandle); });
}

absl::StatusOr<ir::Model> NormalizeVariables(ir::Model model, Job& job) {
  RETURN_IF_ERROR(SinkHandles(model, job.monitor));
  const std::vector<bool> is_init = analysis::InitGraphs(model);
  for (size_t index = 0; index < is_init.size(); ++index) {
    if (!is_init[index]) continue;
    RETURN_IF_ERROR(job.monitor.Poll());
    ForwardWrites(model.graphs[index]);
    FoldConstants(model.graphs[index], job);
  }
  return model;
}

}  // namespace litefit::passes
