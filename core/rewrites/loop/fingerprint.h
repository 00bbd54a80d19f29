#pragma once

#include <string>

#include "core/ir/value.h"

namespace litefit::rewrites {

// What the fate of a repair depends on: the op, its operands' types and shapes, the kinds of op
// around it, and any indices that are constant. Models repeat themselves, so where one repair has
// failed, the loop need not try the ops with the same fingerprint.
std::string Fingerprint(const ir::Node& node);

}  // namespace litefit::rewrites
