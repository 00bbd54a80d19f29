#pragma once

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace litefit {

// The bytes of a folder's files, by their paths within it, such as "variables/variables.index".
using Folder = std::map<std::string, absl::string_view>;

}  // namespace litefit
