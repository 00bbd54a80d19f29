#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace litefit::tflite {
struct ModelExtras;
}

namespace litefit::ir {

// A named way into the model.
struct Signature {
  struct Port {
    std::string name;
    TensorId tensor = kNoTensor;
  };
  std::string key;
  int graph = 0;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
};

// A copy shares the weights, and costs time in proportion to the graphs.
struct Model {
  // The first is the main one.
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  // What an earlier run did for a flag, where the graph no longer shows it. The file keeps these,
  // so that a second run with the same flags has nothing to do.
  std::map<std::string, std::string> notes;
  // Whether the file lies in a .litertlm container.
  bool is_for_litert_lm = false;
  // Whether a library feeds it, as a container or task metadata shows. That needs the ports it has.
  bool is_fed_by_library = false;
  // Metadata, attached files and whatever else the file holds. Null for a model with no file.
  std::shared_ptr<const tflite::ModelExtras> extras;
};

}  // namespace litefit::ir
