#pragma once

// Names and quantities, as people type them.

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace litefit {

// In lower case, without spaces at its ends, and with "-" for each "_" or space within.
std::string PlainName(absl::string_view typed);

// Such as "90", "90s", "1.5 min" or "1m30s". A bare number counts seconds.
absl::StatusOr<absl::Duration> ParseTime(absl::string_view typed);

// Such as "4096", "4GB", "4 GiB" or "4Gi". At least 1.
absl::StatusOr<int64_t> ParseSize(absl::string_view typed);

// Such as "1000000", "1,000,000" or "1_000_000".
absl::StatusOr<int64_t> ParseCount(absl::string_view typed, int64_t least, int64_t most);

// Such as "1", "True" or "off". Nothing at all is false.
absl::StatusOr<bool> ParseSwitch(absl::string_view typed);

}  // namespace litefit
