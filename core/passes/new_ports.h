#pragma once

// Adding inputs and outputs to a model, after those that it has.

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "core/ir/names.h"

namespace litefit::passes {

// Every key and tensor name of an input or output.
absl::flat_hash_set<std::string> PortNames(const ir::Model& model);

// Each also adds the tensor, under its own name, to the signatures of that graph.
void AppendInput(ir::Model& model, int graph, TensorId tensor);
void AppendOutput(ir::Model& model, int graph, TensorId tensor);

}  // namespace litefit::passes
