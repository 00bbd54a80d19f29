#pragma once

// The input and the output that --state-as-io gives a piece of state.

#include <string>

#include "absl/container/flat_hash_set.h"
#include "core/passes/pass.h"
#include "core/passes/state/thread_state.h"

namespace litefit::passes {

// Gives the state's ports names that are not `taken`, and that any language can use as identifiers.
void NamePorts(absl::string_view variable, absl::flat_hash_set<std::string>& taken, State& state);

// Reports the two ports. `entry` has the initial value.
void RecordPorts(absl::string_view variable, const State& state, v1::StateVariable entry,
                 Journal& journal);

}  // namespace litefit::passes
