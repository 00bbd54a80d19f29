#pragma once

#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "core/ir/names.h"

namespace litefit::eval {

// How much of two values was compared, least first.
enum class Coverage : uint8_t { kNothing, kSample, kEveryElement };

// Which seeded floats a comparison tries.
enum class Seeds : uint8_t { kNone, kOrdinary, kAny };

// How comparisons ended, by all that decides them. Layers and rounds repeat one another.
using CheckMemo = absl::flat_hash_map<size_t, absl::StatusOr<Coverage>>;

// Checks a rewrite before it is committed: follows both values back to the tensors that they have
// in common, gives those seeded contents, with indices that span their tables, and compares the
// results. With kAny, floats are also tried as zeros, and large, low and tiny.
// `first_new` is the first tensor that the rewrite added.
//
// INTERNAL, with the element, if they differ. kNothing if an op on the way is not supported.
absl::StatusOr<Coverage> Compare(Value old_value, Value new_value, TensorId first_new, bool exact,
                                 Seeds seeds, CheckMemo& memo);

}  // namespace litefit::eval
