#pragma once

#include <string>

#include "absl/strings/str_cat.h"
#include "core/engine/request.h"
#include "core/engine/score.h"

namespace litefit::engine {

// What the search tried and why it chose as it did, for --dump-ir. Unlike the journal, it keeps
// what was undone.
class Trace {
 public:
  explicit Trace(const Request& request);

  // False if it was not asked for, or is full.
  explicit operator bool() const { return is_wanted_ && text_.size() < kMaxBytes; }
  template <typename... Parts>
  void Say(const Parts&... parts) {
    if (*this) absl::StrAppend(&text_, "// ", parts..., "\n");
  }
  // For each target, the counts that change; then the cost.
  std::string Describe(const Score& score) const;

  // As comments of the text form.
  const std::string& text() const { return text_; }

 private:
  static constexpr size_t kMaxBytes = 1 << 20;

  const Request& request_;
  bool is_wanted_;
  std::string text_;
};

}  // namespace litefit::engine
