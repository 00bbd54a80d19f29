#pragma once

// What a model costs on each target, and what a rewrite has bought.

#include <string>

#include "client/render/tables.h"

namespace litefit::render {

// No rows for a report without estimates.
Table CostTable(const v1::Report& report);

// A sentence if the CPU is likely to beat every target that runs the model, and else nothing.
std::string CpuWins(const v1::Report& report);

}  // namespace litefit::render
