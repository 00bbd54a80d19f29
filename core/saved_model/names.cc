#include "core/saved_model/names.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace litefit::saved_model {

std::string Names::Take(absl::string_view wish) {
  std::string base(wish);
  for (char& c : base) {
    if (!absl::ascii_isalnum(c) && !absl::StrContains("_.-/", c)) c = '_';
  }
  if (base.empty() || (!absl::ascii_isalnum(base.front()) && base.front() != '.')) {
    base.insert(0, "node");
  }
  std::string name = base;
  while (!suffixes_.emplace(name, 0).second) name = absl::StrCat(base, "_", ++suffixes_[base]);
  return name;
}

}  // namespace litefit::saved_model
