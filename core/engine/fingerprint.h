#pragma once

#include <string>

#include "core/ir/value.h"

namespace litefit::engine {

// The op, its operands with their constants and scales, and the kinds of op around it. The search
// for one op's repair reaches the same form by many ways, and need not fail on it twice.
std::string Fingerprint(const ir::Node& node);

}  // namespace litefit::engine
