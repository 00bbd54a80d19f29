#include "core/passes/ports.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::passes {
namespace {

constexpr size_t kMaxListedNames = 12;

std::vector<Port> AllPorts(const ir::Model& model, bool inputs) {
  std::set<int> graphs = {0};
  std::map<std::pair<int, TensorId>, std::string> keys;
  for (const ir::Signature& signature : model.signatures) {
    graphs.insert(signature.graph);
    for (const ir::Signature::Port& port : inputs ? signature.inputs : signature.outputs) {
      keys.try_emplace({signature.graph, port.tensor}, port.name);
    }
  }
  std::vector<Port> ports;
  for (const int index : graphs) {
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

}  // namespace litefit::passes
