#pragma once

#include <cstddef>

#include "absl/hash/hash.h"
#include "core/ir/names.h"

namespace litefit::engine {

// Equal for two ops that a search for a repair would most likely treat alike: their options,
// operands and nearest neighbours are. Small weights count only by whether fp16 holds them.
size_t Fingerprint(const Node& node);

// The fingerprint of `known` together with more facts.
template <typename... Facts>
size_t With(size_t known, const Facts&... facts) {
  return absl::HashOf(known, facts...);
}

}  // namespace litefit::engine
