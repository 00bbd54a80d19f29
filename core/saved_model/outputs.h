#pragma once

#include "absl/status/statusor.h"
#include "core/saved_model/body.h"
#include "core/saved_model/program.h"

namespace litefit::saved_model {

// The value's position among all the outputs of `node`, which is how a graph names it.
absl::StatusOr<int> OutputIndex(const tf::Node& node, const Value& value, const Program& program);

}  // namespace litefit::saved_model
