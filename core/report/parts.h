#pragma once

#include <string>

#include "litefit/v1/report.pb.h"

namespace litefit::report {

// Adds the report of one model to that of its container, and to that one's sums.
// Its verdicts count only if it `counts`.
void AddPart(const std::string& name, v1::Report part, bool counts, v1::Report& whole);

// Adds the report of the result for one target.
void AddResult(const std::string& target, v1::Report result, v1::Report& whole);

}  // namespace litefit::report
