#pragma once

// After it has restored the checkpoint, a loader runs the model's main or init op. That fills
// lookup tables, and may assign variables.

#include <map>

#include "absl/status/statusor.h"
#include "core/saved_model/body.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// Each is by the node of the variable or the table, and gives values of the same body.
struct LoadTime {
  struct Table {
    Value keys;
    Value values;
  };
  std::map<int, Value> variables;
  std::map<int, Table> tables;
};

// For each variable and table that the results of `graph` need and that op sets, copies into
// `graph` the nodes that compute it. The variables among those stand for the checkpoint's values.
// Refuses one that is set in any other way than once, to a value that is the same at each load.
absl::StatusOr<LoadTime> AddLoadTimeValues(Body& graph, Program& program);

}  // namespace litefit::saved_model
