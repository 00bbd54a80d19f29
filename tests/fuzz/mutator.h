#pragma once

#include <optional>
#include <random>
#include <string>

#include "absl/strings/string_view.h"

namespace litefit::fuzz {

// A sound file whose graph is slightly absurd: a shape, a type, an operand, an option or a
// constant's value has changed. Changing bytes at random seldom gets past the reader.
// Nothing if `file` cannot be read, or the change cannot be written.
std::optional<std::string> MutateGraph(absl::string_view file, std::mt19937& random);

}  // namespace litefit::fuzz
