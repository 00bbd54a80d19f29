#include "core/base/text.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace litefit {
namespace {

constexpr size_t kMaxQuotedBytes = 200;
constexpr size_t kMaxNearWords = 4;
constexpr size_t kMaxComparedBytes = 64;

bool SteersTheDisplay(uint32_t code) {
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

// The length of the UTF-8 character that starts `text`, or 0 if it is malformed or unprintable.
size_t PrintableLength(absl::string_view text) {
  constexpr uint32_t kSmallestCode[] = {0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return SteersTheDisplay(lead) ? 0 : 1;
  const size_t length = std::countl_one(lead);
  if (length < 2 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0xffU >> (length + 1));
  for (size_t i = 1; i < length; ++i) {
    const auto next = static_cast<uint8_t>(text[i]);
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const bool surrogate = code >= 0xd800 && code <= 0xdfff;
  const bool valid = code >= kSmallestCode[length] && code <= 0x10ffff && !surrogate;
  return valid && !SteersTheDisplay(code) ? length : 0;
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = std::exchange(diagonal, row[j]) + (letter != b[j - 1] ? 1 : 0);
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(absl::string_view text) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    if (const size_t length = PrintableLength(text); length > 0) {
      result.append(text.data(), length);
      text.remove_prefix(length);
    } else {
      absl::StrAppend(&result, "\\x", absl::Hex(static_cast<uint8_t>(text[0]), absl::kZeroPad2));
      text.remove_prefix(1);
    }
  }
  return result;
}

std::string BoundedName(absl::string_view name) {
  constexpr size_t kMaxBytes = 4096;
  return Printable(name.substr(0, kMaxBytes)) + (name.size() > kMaxBytes ? "..." : "");
}

std::string Quoted(absl::string_view text) {
  return absl::StrCat("'", Printable(text.substr(0, kMaxQuotedBytes)),
                      text.size() > kMaxQuotedBytes ? "...'" : "'");
}

std::vector<std::string> NearWords(absl::string_view word, const std::vector<std::string>& known) {
  word = word.substr(0, kMaxComparedBytes);
  std::vector<std::pair<size_t, std::string>> near;
  for (const std::string& other : known) {
    const size_t distance = EditDistance(word, other);
    const bool is_part = word.size() > 2 && absl::StrContains(other, word);
    if (is_part || distance <= other.size() / 3) near.emplace_back(distance, other);
  }
  std::ranges::sort(near);
  near.resize(std::min(near.size(), kMaxNearWords));
  std::vector<std::string> words(near.size());
  std::ranges::transform(near, words.begin(), [](const auto& entry) { return entry.second; });
  return words;
}

}  // namespace litefit
