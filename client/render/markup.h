#pragma once

#include <string>
#include <utility>

#include "absl/strings/string_view.h"

namespace litefit::render {

// Builds HTML. Only literals can be markup: every other string is escaped on its way in.
class Markup {
 public:
  // A string that is known when compiling.
  struct Literal {
    // NOLINTNEXTLINE(google-explicit-constructor)
    consteval Literal(const char* literal) : text(literal) {}
    const char* text;
  };

  // Each "{}" in `pattern` takes the next value, as text. That holds inside a quoted attribute too.
  template <typename... Values>
  void Add(Literal pattern, const Values&... values) {
    Expand(pattern.text, {absl::string_view(values)...});
  }

  std::string Finish() && { return std::move(html_); }

 private:
  void Expand(absl::string_view pattern, std::initializer_list<absl::string_view> values);

  std::string html_;
};

}  // namespace litefit::render
