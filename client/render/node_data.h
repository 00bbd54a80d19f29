#pragma once

#include <string>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

// Custom node data for Model Explorer, for the last model in a report that has a listing. An op has
// the colour of its worst placement, and its findings as its value.
std::string NodeData(const v1::Report& report);

}  // namespace litefit::render
