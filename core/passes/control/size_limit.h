#pragma once

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "core/passes/pass.h"

namespace litefit::passes {

// How large unrolling may make a graph.
inline constexpr int64_t kMaxGraphOps = 20'000;

inline absl::Status TooManyOps() {
  return Decline(absl::StrCat("its graph would have more than ", kMaxGraphOps, " ops"));
}

}  // namespace litefit::passes
