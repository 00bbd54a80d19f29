#pragma once

#include <string>

#include "client/render/render.h"

namespace litefit::render {

// Verdicts first, then what blocks, then what was done.
std::string TextReport(const v1::Report& report, const Style& style);

}  // namespace litefit::render
