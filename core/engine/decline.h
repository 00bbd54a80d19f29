#pragma once

// How a rewrite or a pass says that it does not go ahead. The words are for people. What would let
// it go ahead travels beside them, as data.

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace litefit::engine {

// What only the user can grant, one bit each.
enum Need : unsigned {
  kNeedsCostlyForms = 1 << 0,
  kNeedsOtherPorts = 1 << 1,
  kNeedsStateInPorts = 1 << 2,
  kNeedsFloats = 1 << 3,
  kNeedsFp32 = 1 << 4,
  kNeedsFewerTargets = 1 << 5,
};
using Needs = unsigned;

// It does not apply here.
absl::Status Decline(absl::string_view reason, Needs needs = 0);

// It would apply but for a limit or a need. The loop passes that on if the op keeps a finding.
absl::Status DeclineAloud(absl::string_view reason, Needs needs = 0);

Needs NeedsOf(const absl::Status& decline);

}  // namespace litefit::engine
