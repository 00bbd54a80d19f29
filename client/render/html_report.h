#pragma once

#include <string>

#include "client/render/render.h"

namespace litefit::render {

// One page that loads nothing and runs no script.
std::string HtmlReport(const v1::Report& report, const Style& style);

}  // namespace litefit::render
