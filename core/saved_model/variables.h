#pragma once

// A variable that is only read can stand for its value. So each edge that carries a handle is made
// to carry the value, into the bodies of If and While too, and each op that reads through a handle
// is replaced by its plain form:
//
//   ReadVariableOp(v)     => Identity(v)       ResourceGatherNd(v, i) => GatherNd(v, i)
//   ResourceGather(v, i)  => GatherV2(v, i, batch_dims)      VariableShape(v) => Shape(v)

#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/saved_model/body.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// A copy of a function that takes values in place of handles.
struct FrozenFunction {
  const tf::Function* source = nullptr;
  Body body;
  // The variable's node in the graph for each argument and result, or null if it is none.
  std::vector<const tf::Node*> arguments;
  std::vector<const tf::Node*> results;
};

// By the name that nodes now use for it.
using FrozenFunctions = std::map<std::string, FrozenFunction>;

struct WithoutState {
  FrozenFunctions functions;
  // What `functions` point to for an argument that was a lookup table.
  std::list<tf::Node> stand_ins;
  // The names of the variables that the signature writes, and on which no result depends.
  std::set<std::string> unread_variables;
};

// Changes every use of a variable or a constant table in `graph`. The node of a variable stays,
// unless the model sets it on loading. Refuses a write to one on which the results depend, even if
// they do not need the write: the next call would see its effect.
absl::StatusOr<WithoutState> ReadVariablesAsValues(Body& graph, Program& program);

}  // namespace litefit::saved_model
