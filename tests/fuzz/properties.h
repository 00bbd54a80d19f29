#pragma once

// What must hold for any bytes at all. Each function gives OK, or says which promise was broken.

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"

namespace litefit::fuzz {

// The file is refused as bad input, or else written again as one that can be read and written.
absl::Status CheckReader(absl::string_view file);

// The file is refused as bad input, or else rewritten into one that the report describes truly and
// that a second run leaves alone. The bits of `choices` select the options; 0 gives the defaults.
absl::Status CheckRewrite(absl::string_view file, uint32_t choices);

// CheckOnDemand, with the options that `choices` select. The file may be a container.
absl::Status CheckContainer(absl::string_view file, uint32_t choices);

}  // namespace litefit::fuzz
