#include "client/render/markup.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "core/base/text.h"

namespace litefit::render {

void Markup::Expand(absl::string_view pattern, std::initializer_list<absl::string_view> values) {
  for (const absl::string_view value : values) {
    const size_t slot = pattern.find("{}");
    if (slot == absl::string_view::npos) break;
    absl::StrAppend(
        &html_, pattern.substr(0, slot),
        absl::StrReplaceAll(
            Printable(value),
            {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}}));
    pattern.remove_prefix(slot + 2);
  }
  absl::StrAppend(&html_, pattern);
}

}  // namespace litefit::render
