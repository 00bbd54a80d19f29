#pragma once

// Branches that a constant turns off, such as those for training.

#include <optional>

#include "absl/functional/function_ref.h"
#include "core/saved_model/body.h"

namespace litefit::saved_model {

// The value of a boolean scalar that no input decides. The outputs of a relay are its inputs.
std::optional<bool> KnownFlag(const Body& body, Value flag,
                              absl::FunctionRef<bool(int node)> is_relay);

// Removes the nodes that a TensorFlow 1 Switch on such a flag keeps from ever running.
void RemoveDeadBranches(Body& body);

}  // namespace litefit::saved_model
