#include "client/render/text_page.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/base/text.h"

namespace litefit::render {
namespace {

constexpr size_t kPageWidth = 100;
constexpr size_t kMaxColumnWidth = 40;
constexpr size_t kColumnGap = 2;

// In characters, as it will be shown.
size_t Width(absl::string_view text) {
  return std::ranges::count_if(Printable(text), [](char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

void TextPage::Gap() {
  if (!text_.empty()) text_ += '\n';
}

void TextPage::Line(const Row& row, const std::vector<size_t>& widths) {
  size_t padding = 0;
  for (size_t column = 0; column < row.size(); ++column) {
    if (!row[column].text.empty()) {
      text_.append(std::exchange(padding, 0), ' ');
      Append(row[column]);
    }
    const size_t width = column < widths.size() ? widths[column] : 0;
    padding += width - std::min(width, Width(row[column].text)) + kColumnGap;
  }
  text_ += '\n';
}

void TextPage::Paragraph(const Cell& label, absl::string_view text, Ink ink) {
  const size_t indent = Width(label.text);
  std::vector<std::string> lines(1);
  size_t used = indent;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    const size_t width = Width(word);
    if (!lines.back().empty() && used + width > kPageWidth) {
      lines.emplace_back();
      used = indent;
    }
    absl::StrAppend(&lines.back(), lines.back().empty() ? "" : " ", word);
    used += width + 1;
  }
  for (bool first = true; std::string& line : lines) {
    Append(std::exchange(first, false) ? label : Cell{std::string(indent, ' ')});
    Append({std::move(line), ink});
    text_ += '\n';
  }
}

std::vector<size_t> TextPage::Widths(const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t column = 0; column < row.size(); ++column) {
      const size_t width = Width(row[column].text);
      if (width <= kMaxColumnWidth) widths[column] = std::max(widths[column], width);
    }
  }
  return widths;
}

void TextPage::Append(const Cell& cell) {
  // By Ink.
  constexpr const char* kCodes[] = {"", "1", "2", "1;32", "1;33", "1;31"};
  const bool inked = color_ && cell.ink != Ink::kPlain;
  if (inked) absl::StrAppend(&text_, "\033[", kCodes[static_cast<int>(cell.ink)], "m");
  text_ += Printable(cell.text);
  if (inked) text_ += "\033[0m";
}

}  // namespace litefit::render
