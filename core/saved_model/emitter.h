#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/saved_model/body.h"
#include "core/saved_model/names.h"
#include "core/saved_model/program.h"
#include "core/saved_model/variables.h"

namespace litefit::saved_model {

// What a body's results need, in TensorFlow's form.
struct Emitted {
  struct Variable {
    // Its node in the SavedModel's graph, and the name of the constant that is to replace it.
    const tf::Node* source;
    std::string name;
  };
  // Each after its inputs, and without the variables.
  std::vector<tf::Node> nodes;
  std::vector<Variable> variables;
  // As a node's input would name each.
  std::vector<std::string> results;
};

// `inputs` are the names of the nodes that stand for the body's arguments; they must be taken in
// `names`. Refuses a needed node that a frozen graph cannot hold, such as a lookup table.
absl::StatusOr<Emitted> EmitGraph(Body body, const std::vector<std::string>& inputs, Names& names,
                                  Program& program);

// The functions that `nodes` use, directly or not.
absl::StatusOr<tf::Graph::Library> EmitLibrary(std::vector<tf::Node>& nodes,
                                               FrozenFunctions functions, Program& program);

}  // namespace litefit::saved_model
