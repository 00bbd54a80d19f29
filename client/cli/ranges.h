#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "litefit/v1/ranges.pb.h"

namespace litefit::cli {

// From NAME=LO,HI.
absl::StatusOr<v1::ValueRange> ParseInputRange(absl::string_view text);

absl::StatusOr<v1::Ranges> ReadRanges(const std::string& path);

}  // namespace litefit::cli
