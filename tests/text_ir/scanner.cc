#include "tests/text_ir/scanner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "core/base/text.h"
#include "core/ir/text.h"

namespace litefit::ir {

absl::string_view Scanner::Rest() {
  if (at_ != skipped_to_) skipped_from_ = at_;
  while (at_ < text_.size()) {
    if (absl::StartsWith(text_.substr(at_), "//")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (absl::ascii_isspace(text_[at_])) {
      ++at_;
    } else {
      break;
    }
  }
  skipped_to_ = at_;
  return text_.substr(at_);
}

char Scanner::Peek() { return AtEnd() ? '\0' : text_[at_]; }

bool Scanner::AtEnd() { return Rest().empty(); }

absl::string_view Scanner::PeekWord() {
  const absl::string_view rest = Rest();
  return rest.substr(0, std::ranges::find_if_not(rest, IsWordChar) - rest.begin());
}

bool Scanner::Accept(absl::string_view token) {
  const bool found =
      IsWordChar(token.back()) ? PeekWord() == token : absl::StartsWith(Rest(), token);
  if (found) at_ += token.size();
  return found;
}

absl::Status Scanner::Expect(absl::string_view token) {
  return Accept(token) ? absl::OkStatus() : Expected(Quoted(token));
}

absl::StatusOr<absl::string_view> Scanner::Word(absl::string_view what) {
  const absl::string_view word = PeekWord();
  if (word.empty()) return Expected(what);
  at_ += word.size();
  return word;
}

absl::StatusOr<std::string> Scanner::String() {
  RETURN_IF_ERROR(Expect("\""));
  size_t end = at_;
  while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2 : 1;
  if (end >= text_.size()) return Error("the string has no closing quote");
  std::string value;
  if (!absl::CUnescape(text_.substr(at_, end - at_), &value)) {
    return Error("the string has a bad escape");
  }
  at_ = end + 1;
  return value;
}

absl::StatusOr<std::string> Scanner::Name() {
  if (Peek() == '"') return String();
  ASSIGN_OR_RETURN(const absl::string_view word, Word("a name"));
  return std::string(word);
}

absl::Status Scanner::Error(absl::string_view message) const {
  const absl::string_view taken = text_.substr(0, at_ == skipped_to_ ? skipped_from_ : at_);
  return BadInput("line ", std::ranges::count(taken, '\n') + 1, ": ", message);
}

absl::Status Scanner::Expected(absl::string_view what) {
  const absl::string_view rest = Rest();
  skipped_from_ = at_;
  const std::string found = rest.empty() ? "the end" : Quoted(rest.substr(0, rest.find('\n')));
  return Error(absl::StrCat("expected ", what, ", found ", found));
}

}  // namespace litefit::ir
