#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/text.h"

namespace litefit {
namespace {

constexpr size_t kMaxNearWords = 4;
constexpr size_t kMaxComparedBytes = 64;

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
