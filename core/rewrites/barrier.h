#pragma once

#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// A copy of x that no runtime sees through. On the GPU it is a kernel of its own, which ends a
// fused chain and leaves zeros in the spare channels. On the CPU it has memory of its own.
Value Barrier(Builder& b, Value x);
// The same, of ops that every chosen target has.
Value Barrier(Builder& b, Value x, const Request& request);

}  // namespace litefit::rewrites
