#pragma once

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// Unary and binary elementwise ops, SELECT, SELECT_V2 and ADD_N.
bool IsPointwise(OpCode code);

// The same op on operands that broadcast by numpy's rule, which a plain SELECT does not follow.
Value RebuildPointwise(Builder& b, const Node& node, const Values& operands);

// The node's inputs, with a 1-D condition of SELECT given the axes that it stands for.
Values BroadcastOperands(Builder& b, const Node& node);

}  // namespace litefit::rewrites
