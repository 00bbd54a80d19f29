#pragma once

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/saved_model/checkpoint.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// By the name of the variable's node in the graph.
using VariablePlaces = absl::flat_hash_map<std::string, CheckpointPlace>;

// Follows the graph's restore op, which is how every loader fills the variables. Their names would
// not do: a checkpoint's keys are paths through Python objects.
absl::StatusOr<VariablePlaces> TraceRestore(Program& program);

}  // namespace litefit::saved_model
