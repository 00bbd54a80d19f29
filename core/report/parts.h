#pragma once

#include <string>

#include "litefit/v1/report.pb.h"

namespace litefit::report {

// Adds the report of one model to that of its container, and to that one's sums.
void AddPart(const std::string& name, v1::Report part, v1::Report& whole);

}  // namespace litefit::report
