#pragma once

#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace litefit {

// A FlexBuffers map, such as a composite op's attributes, in which `key` is false or absent.
// Nothing if the bytes are no such map, or the key is no flag.
std::optional<std::string> WithFlagCleared(absl::string_view map, const char* key);

}  // namespace litefit
