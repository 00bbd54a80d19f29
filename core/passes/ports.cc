#include "core/passes/ports.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/analysis/call_graph.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::passes {
namespace {

constexpr size_t kMaxListedNames = 12;

std::vector<Port> AllPorts(const ir::Model& model, bool inputs) {
  std::map<std::pair<int, TensorId>, std::string> keys;
  for (const ir::Signature& signature : model.signatures) {
    for (const ir::Signature::Port& port : inputs ? signature.inputs : signature.outputs) {
      keys.try_emplace({signature.graph, port.tensor}, port.name);
    }
  }
  std::vector<Port> ports;
  for (const int index : analysis::EntryGraphs(model)) {
    const Graph& graph = model.graphs[index];
    std::set<TensorId> seen;
    for (const TensorId id : inputs ? graph.inputs() : graph.outputs()) {
      if (!seen.insert(id).second) continue;
      const auto key = keys.find({index, id});
      ports.push_back({index, id, key != keys.end() ? key->second : graph.tensor(id).name});
    }
  }
  return ports;
}

void Append(ir::Model& model, int index, TensorId tensor, bool input) {
  Graph& graph = model.graphs[index];
  std::vector<TensorId> ids = input ? graph.inputs() : graph.outputs();
  ids.push_back(tensor);
  input ? graph.set_inputs(std::move(ids)) : graph.set_outputs(std::move(ids));
  for (ir::Signature& signature : model.signatures) {
    if (signature.graph == index)
      (input ? signature.inputs : signature.outputs).push_back({graph.tensor(tensor).name, tensor});
  }
}

}  // namespace

std::string FlattenedKey(const Port& input) {
  return absl::StrCat("flattened/", input.graph, "/", input.name);
}

std::vector<Port> AllInputs(const ir::Model& model) { return AllPorts(model, true); }
std::vector<Port> AllOutputs(const ir::Model& model) { return AllPorts(model, false); }

absl::StatusOr<std::vector<Port>> FindInputs(const ir::Model& model, absl::string_view name) {
  std::vector<Port> by_key;
  std::vector<Port> by_tensor_name;
  std::set<std::string> names;
  for (const Port& port : AllInputs(model)) {
    if (port.name == name) by_key.push_back(port);
    if (model.graphs[port.graph].tensor(port.tensor).name == name) by_tensor_name.push_back(port);
    if (names.size() < kMaxListedNames) names.insert(Quoted(port.name));
  }
  if (!by_key.empty()) return by_key;
  if (!by_tensor_name.empty()) return by_tensor_name;
  return BadInput("the model has no input ", Quoted(name), "; it has ",
                  names.empty() ? "none" : absl::StrJoin(names, ", "));
}

absl::flat_hash_set<std::string> PortNames(const ir::Model& model) {
  absl::flat_hash_set<std::string> names;
  for (const std::vector<Port>& ports : {AllInputs(model), AllOutputs(model)}) {
    for (const Port& port : ports) {
      names.insert({port.name, model.graphs[port.graph].tensor(port.tensor).name});
    }
  }
  return names;
}

void AppendInput(ir::Model& model, int graph, TensorId tensor) {
  Append(model, graph, tensor, true);
}

void AppendOutput(ir::Model& model, int graph, TensorId tensor) {
  Append(model, graph, tensor, false);
}

}  // namespace litefit::passes
