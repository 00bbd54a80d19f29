#include "core/passes/new_ports.h"

#include <utility>

#include "core/passes/ports.h"

namespace litefit::passes {
namespace {

using PortList = std::vector<ir::Signature::Port> ir::Signature::*;

std::vector<TensorId> With(std::vector<TensorId> ids, TensorId last) {
  ids.push_back(last);
  return ids;
}

void AddToSignatures(ir::Model& model, int graph, TensorId tensor, PortList list) {
  for (ir::Signature& signature : model.signatures) {
    if (signature.graph != graph) continue;
    (signature.*list).push_back({model.graphs[graph].tensor(tensor).name, tensor});
  }
}

}  // namespace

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
  model.graphs[graph].set_inputs(With(model.graphs[graph].inputs(), tensor));
  AddToSignatures(model, graph, tensor, &ir::Signature::inputs);
}

void AppendOutput(ir::Model& model, int graph, TensorId tensor) {
  model.graphs[graph].set_outputs(With(model.graphs[graph].outputs(), tensor));
  AddToSignatures(model, graph, tensor, &ir::Signature::outputs);
}

}  // namespace litefit::passes
