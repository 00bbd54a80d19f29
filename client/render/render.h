#pragma once

#include <string>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

enum class Format { kText, kJson, kHtml };

struct Style {
  // Text only: use a terminal's colours.
  bool color = false;
  // Text only: list everything that the report holds, however long.
  bool verbose = false;
};

// The report as a whole document, ending in a newline. The report may come from any server: none of
// its strings can act as markup or as a terminal's control sequence.
std::string Render(const v1::Report& report, Format format, const Style& style);

}  // namespace litefit::render
