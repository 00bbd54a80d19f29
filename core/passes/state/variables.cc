#include "core/passes/state/variables.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/analysis/call_graph.h"
#include "core/base/text.h"
#include "core/ir/edit.h"
#include "core/ops/options.h"

namespace litefit::passes {
namespace {

bool IsHandle(const Node& node) {
  return node.code() == kVarHandle && !node.op().opaque && node.op().outputs.size() == 1 &&
         node.output();
}

bool IsAccess(OpCode code) { return code == kReadVariable || code == kAssignVariable; }

void NoteUses(const Node& handle, Variable& variable) {
  const auto is_followed = [&](const Node& user) { return HandleOf(user) == handle; };
  variable.escapes |= handle.output().is_graph_output() ||
                      !std::ranges::all_of(handle.output().users(), is_followed);
}

}  // namespace

std::string Variable::name() const {
  return key.first.empty() ? key.second : absl::StrCat(key.first, "/", key.second);
}

Node HandleOf(const Node& access) {
  const Op& op = access.op();
  const bool reads = op.code == kReadVariable && op.inputs.size() == 1 && op.outputs.size() == 1 &&
                     access.output();
  const bool writes = op.code == kAssignVariable && op.inputs.size() == 2 && op.outputs.empty() &&
                      access.input(1) && access.input(1).type() != Type::kResource;
  const Node handle = access.input(0).producer();
  return (reads || writes) && !op.opaque && IsHandle(handle) ? handle : Node();
}

VariableKey KeyOf(const Node& handle) {
  return {std::string(handle.option(opt::kContainer)),
          std::string(handle.option(opt::kSharedName))};
}

std::vector<Variable> FindVariables(const ir::Model& model) {
  const std::vector<bool> is_init = analysis::InitGraphs(model);
  std::vector<Variable> variables;
  std::map<VariableKey, size_t> indices;
  const auto find = [&](const Node& handle) -> Variable& {
    const auto [entry, is_new] = indices.try_emplace(KeyOf(handle), variables.size());
    if (is_new) variables.push_back({.key = entry->first});
    return variables[entry->second];
  };
  // An access through a handle of unknown origin may be to any variable.
  bool blind_access = false;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    for (const OpId op : model.graphs[index].Schedule()) {
      const Node node(model.graphs[index], op);
      if (IsHandle(node)) NoteUses(node, find(node));
      const Node handle = HandleOf(node);
      if (!handle) {
        blind_access |= IsAccess(node.code());
      } else if (node.code() == kReadVariable) {
        find(handle).reads.push_back({index, op});
      } else {
        (is_init[index] ? find(handle).initializations : find(handle).writes)
            .push_back({index, op});
      }
    }
  }
  for (Variable& variable : variables) variable.escapes |= blind_access;
  return variables;
}

Value InitialValue(const ir::Model& model, const Variable& variable) {
  if (variable.initializations.empty()) return {};
  const analysis::OpRef last = variable.initializations.back();
  if (variable.initializations.front().graph != last.graph) return {};
  if (variable.initializations.size() > 1) {
    const std::vector<bool> during_init = analysis::Reachable(model, {last.graph});
    const auto reads_early = [&](analysis::OpRef read) { return during_init[read.graph]; };
    if (std::ranges::any_of(variable.reads, reads_early)) return {};
  }
  return Node(model.graphs[last.graph], last.op).input(1);
}

std::string ListNames(absl::Span<const std::string> names) {
  constexpr size_t kMaxListed = 6;
  const auto quote = [](std::string* out, const std::string& name) { *out += Quoted(name); };
  std::string list = absl::StrJoin(names.subspan(0, kMaxListed), ", ", quote);
  if (names.size() > kMaxListed)
    absl::StrAppend(&list, " and ", names.size() - kMaxListed, " more");
  return list;
}

void RemoveLeftovers(ir::Model& model) {
  const std::vector<bool> is_init = analysis::InitGraphs(model);
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    Graph& graph = model.graphs[index];
    for (const OpId op : graph.Schedule()) {
      if (IsHandle(Node(graph, op)) && !IsUsed(graph, graph.op(op).output())) graph.RemoveOp(op);
    }
    if (is_init[index]) RemoveUnusedOps(graph);
  }
  const std::vector<std::vector<analysis::OpRef>> callers = analysis::Callers(model);
  std::vector<int> kept;
  for (int index = 0; index < std::ssize(model.graphs); ++index) {
    if (!is_init[index] || model.graphs[index].op_count() > 0) {
      kept.push_back(index);
      continue;
    }
    for (const analysis::OpRef call : callers[index]) model.graphs[call.graph].RemoveOp(call.op);
  }
  if (!analysis::MayHaveUnseenCalls(model)) KeepGraphs(kept, model);
}

}  // namespace litefit::passes
