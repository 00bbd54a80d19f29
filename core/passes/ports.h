#pragma once

// A model's interface, under the names that users know it by.

#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/ir/names.h"

namespace litefit::passes {

// An input or output of the main graph or of a signature's.
struct Port {
  int graph = 0;
  TensorId tensor = kNoTensor;
  // Its signature key or, failing that, its tensor name.
  std::string name;
};

// The key of the model's note on the shape that an input had before it was declared with fewer
// axes.
std::string FlattenedKey(const Port& input);

// Each tensor once, by graph and then in the graph's order.
std::vector<Port> AllInputs(const ir::Model& model);
std::vector<Port> AllOutputs(const ir::Model& model);

// The inputs with this signature key or, failing that, this tensor name. There are several if
// signatures share the key. If there is none, the error lists the names.
absl::StatusOr<std::vector<Port>> FindInputs(const ir::Model& model, absl::string_view name);

// Every key and tensor name of an input or output.
absl::flat_hash_set<std::string> PortNames(const ir::Model& model);

// Each also adds the tensor, under its own name, to the signatures of that graph.
void AppendInput(ir::Model& model, int graph, TensorId tensor);
void AppendOutput(ir::Model& model, int graph, TensorId tensor);

}  // namespace litefit::passes
