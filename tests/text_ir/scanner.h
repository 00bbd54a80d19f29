#pragma once

#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/string_view.h"
#include "core/base/status.h"

namespace litefit::ir {

// The tokens of the text form. Every method first skips spaces and comments.
class Scanner {
 public:
  explicit Scanner(absl::string_view text) : text_(text) {}

  // Letters, digits and "_.+-" make up names, keywords and numbers alike.

  // The next character, or 0 at the end.
  char Peek();
  bool AtEnd();
  // Empty if no word comes next.
  absl::string_view PeekWord();

  // Each takes a mark such as "->", or a whole keyword, if it comes next.
  bool Accept(absl::string_view token);
  absl::Status Expect(absl::string_view token);

  // `what` says what the word stands for, in an error.
  absl::StatusOr<absl::string_view> Word(absl::string_view what);
  // In double quotes, with C's escapes.
  absl::StatusOr<std::string> String();
  // A word or a string.
  absl::StatusOr<std::string> Name();

  template <typename T>
  absl::StatusOr<T> Number() {
    T value{};
    const absl::string_view word = PeekWord();
    if constexpr (std::is_integral_v<T>) {
      if (!absl::SimpleAtoi(word, &value)) return Expected("an integer");
    } else {
      if (!absl::SimpleAtod(word, &value)) return Expected("a number");
    }
    at_ += word.size();
    return value;
  }

  // Calls item() for each of the comma-separated items before `close`, and takes `close`.
  template <typename Item>
  absl::Status Items(absl::string_view close, const Item& item) {
    if (Accept(close)) return absl::OkStatus();
    do {
      RETURN_IF_ERROR(item());
    } while (Accept(","));
    return Expect(close);
  }

  // A list in square brackets, or one bare number.
  template <typename T>
  absl::StatusOr<std::vector<T>> Numbers() {
    std::vector<T> values;
    const auto item = [&]() -> absl::Status {
      ASSIGN_OR_RETURN(values.emplace_back(), Number<T>());
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(Accept("[") ? Items("]", item) : item());
    return values;
  }

  // An error at the line of the last token taken.
  absl::Status Error(absl::string_view message) const;
  // An error at the next token.
  absl::Status Expected(absl::string_view what);

 private:
  absl::string_view Rest();

  absl::string_view text_;
  // The end of the last token taken, or the start of the next.
  size_t at_ = 0;
  // Where `at_` stood before spaces were last skipped, and where that left it.
  size_t skipped_from_ = 0;
  size_t skipped_to_ = 0;
};

}  // namespace litefit::ir
