#pragma once

// A report's suggestion, in words. Nothing here escapes anything.

#include <string>
#include <vector>

#include "client/render/render.h"
#include "litefit/v1/report.pb.h"

namespace litefit::render {

struct Advice {
  // What it reaches, ending in a colon.
  std::string outcome;
  // For a shell. Only the further flags if the style has no command.
  std::string command;
  // What it changes for the app, a sentence each.
  std::vector<std::string> effects;
};

// That for the chosen targets comes first.
std::vector<Advice> CollectAdvice(const v1::Report& report, const Style& style);

}  // namespace litefit::render
