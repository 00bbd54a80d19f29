#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"

namespace litefit::render {

enum class Ink { kPlain, kBold, kDim, kGreen, kYellow, kRed };

// Lays out text for a terminal. Whatever it is given stays text.
class TextPage {
 public:
  struct Cell {
    std::string text;
    Ink ink = Ink::kPlain;
  };
  using Row = std::vector<Cell>;

  explicit TextPage(bool color) : color_(color) {}

  // Sets what follows apart from what came before, if anything did.
  void Gap();

  // One line, with each cell padded to its width, where it has one.
  void Line(const Row& row, const std::vector<size_t>& widths = {});

  // Wraps at spaces. `label` starts the first line, and the others are indented as far.
  void Paragraph(const Cell& label, absl::string_view text, Ink ink = Ink::kPlain);

  // The widths that align the columns. A very long cell does not widen its column.
  static std::vector<size_t> Widths(const std::vector<Row>& rows);

  std::string Finish() && { return std::move(text_); }

 private:
  void Append(const Cell& cell);

  bool color_;
  std::string text_;
};

}  // namespace litefit::render
