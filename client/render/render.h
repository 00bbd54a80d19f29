#pragma once

#include <string>
#include <vector>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

enum class Format { kText, kJson, kHtml, kNodeData };

struct Style {
  // Text only: use a terminal's colours.
  bool color = false;
  // Shorten nothing, and include the listing of every op and tensor if the report has one.
  bool verbose = false;
  // HTML only: what the page is about, such as the model's file name.
  std::string title;
  // The command that made the report, for advice to build on: each flag with its value.
  std::vector<std::vector<std::string>> command;
};

// The report as a whole document, ending in a newline. The report may come from any server: none of
// its strings can act as markup or as a terminal's control sequence.
std::string Render(const v1::Report& report, Format format, const Style& style);

}  // namespace litefit::render
