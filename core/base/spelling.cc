#include "core/base/spelling.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit {
namespace {

struct Quantity {
  double number = 0;
  std::string unit;
};

// Takes a number, and the letters after it, from the front of `text`.
std::optional<Quantity> TakeQuantity(absl::string_view& text) {
  Quantity quantity;
  text = absl::StripAsciiWhitespace(text);
  if (text.empty() || (!absl::ascii_isdigit(text.front()) && text.front() != '.'))
    return std::nullopt;
  const auto [end, error] = absl::from_chars(text.begin(), text.end(), quantity.number);
  if (error != std::errc()) return std::nullopt;
  text = absl::StripLeadingAsciiWhitespace(text.substr(end - text.begin()));
  const size_t letters = std::ranges::find_if_not(text, absl::ascii_isalpha) - text.begin();
  quantity.unit = absl::AsciiStrToLower(text.substr(0, letters));
  text.remove_prefix(letters);
  return quantity;
}

}  // namespace

std::string PlainName(absl::string_view typed) {
  return absl::StrReplaceAll(absl::AsciiStrToLower(absl::StripAsciiWhitespace(typed)),
                             {{"_", "-"}, {" ", "-"}});
}

absl::StatusOr<absl::Duration> ParseTime(absl::string_view typed) {
  constexpr double kMostSeconds = 1e7;
  const std::map<std::string, double> units = {
      {"ms", 1e-3},   {"msec", 1e-3},  {"s", 1},    {"sec", 1},   {"secs", 1},
      {"second", 1},  {"seconds", 1},  {"m", 60},   {"min", 60},  {"mins", 60},
      {"minute", 60}, {"minutes", 60}, {"h", 3600}, {"hr", 3600}, {"hrs", 3600},
      {"hour", 3600}, {"hours", 3600}, {"d", 86400}};
  absl::string_view rest = absl::StripAsciiWhitespace(typed);
  double seconds = 0;
  for (bool first = true; first || !rest.empty(); first = false) {
    const std::optional<Quantity> part = TakeQuantity(rest);
    const bool is_bare = part && part->unit.empty() && first && rest.empty();
    if (!part || (!is_bare && !units.contains(part->unit)))
      return BadInput(Quoted(typed), " is not a time such as 90s, 5m or 1m30s");
    seconds += part->number * (is_bare ? 1 : units.at(part->unit));
  }
  if (seconds > kMostSeconds) return BadInput(Quoted(typed), " is more than 100 days");
  return absl::Seconds(seconds);
}

absl::StatusOr<int64_t> ParseSize(absl::string_view typed) {
  constexpr double kMostBytes = 1e15;
  const std::map<std::string, double> units = {
      {"", 1},        {"b", 1},        {"bytes", 1},    {"kb", 1e3},     {"mb", 1e6},
      {"gb", 1e9},    {"tb", 1e12},    {"ki", 0x1p10},  {"mi", 0x1p20},  {"gi", 0x1p30},
      {"ti", 0x1p40}, {"kib", 0x1p10}, {"mib", 0x1p20}, {"gib", 0x1p30}, {"tib", 0x1p40}};
  absl::string_view rest = typed;
  const std::optional<Quantity> size = TakeQuantity(rest);
  if (size && rest.empty() && !units.contains(size->unit) && units.contains(size->unit + "b")) {
    const std::string both = absl::StrCat(size->number, absl::AsciiStrToUpper(size->unit));
    return BadInput(Quoted(typed), " is ambiguous: write ", both, "B for powers of 1000, or ", both,
                    "iB for powers of 1024");
  }
  const double bytes =
      size && rest.empty() && units.contains(size->unit) ? size->number * units.at(size->unit) : 0;
  if (bytes < 1 || bytes > kMostBytes)
    return BadInput(Quoted(typed), " is not a size such as 256MiB or 4GB");
  return static_cast<int64_t>(bytes);
}

absl::StatusOr<int64_t> ParseCount(absl::string_view typed, int64_t least, int64_t most) {
  const std::vector<absl::string_view> groups =
      absl::StrSplit(absl::StripAsciiWhitespace(typed), absl::ByAnyChar(",_ "));
  const auto is_group = [](absl::string_view group) { return group.size() == 3; };
  int64_t count = 0;
  if (!std::all_of(groups.begin() + 1, groups.end(), is_group) ||
      !absl::SimpleAtoi(absl::StrJoin(groups, ""), &count) || count < least || count > most)
    return BadInput(Quoted(typed), " is not a whole number from ", least, " to ", most);
  return count;
}

absl::StatusOr<bool> ParseSwitch(absl::string_view typed) {
  const std::string word = PlainName(typed);
  bool value = word == "on";
  if (!word.empty() && word != "on" && word != "off" && !absl::SimpleAtob(word, &value))
    return BadInput(Quoted(typed), " is neither true nor false");
  return value;
}

}  // namespace litefit
