#pragma once

#include <cstdint>

#include "core/base/interval.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

// Whether the numbers 0 to count - 1 survive the GPU's floats.
inline bool CountsExactlyInFloats(int64_t count, const Request& request) {
  constexpr int64_t kLargestFp32Whole = int64_t{1} << 24;
  return count != ir::kUnknown &&
         count - 1 <=
             (request.settings.fp16 ? static_cast<int64_t>(kLargestWholeHalf) : kLargestFp32Whole);
}

}  // namespace litefit::rewrites
