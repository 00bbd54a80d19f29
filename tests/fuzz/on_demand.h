#pragma once

// What must hold of weights on demand. Each function gives OK, or says which promise was broken.

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "litefit/v1/options.pb.h"

namespace litefit::fuzz {

// A model or a container gives the same report, result or refusal on demand as it does whole.
absl::Status CheckOnDemand(absl::string_view file, const v1::Options& options);

// The bytes of `script` make one end of a call misbehave. The other end neither crashes nor hangs,
// and takes no wrong result for a right one.
absl::Status CheckStream(absl::string_view script);

}  // namespace litefit::fuzz
