#pragma once

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace litefit {

// Text from a model or a caller, made fit for a proto string, a log or a terminal: valid UTF-8 in
// which control characters, direction overrides and stray bytes are spelt as \xNN.
std::string Printable(absl::string_view text);

// Printable(name), cut at 4,096 bytes. For where a report may repeat a name any number of times.
std::string BoundedName(absl::string_view name);

// Printable(text) in single quotes, cut to a length that suits an error message.
std::string Quoted(absl::string_view text);

// Those of `known` that `word` may be a slip for, or a part of; the nearest few.
std::vector<std::string> NearWords(absl::string_view word, const std::vector<std::string>& known);

}  // namespace litefit
