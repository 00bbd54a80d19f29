#pragma once

// What a model costs on a target, and what a rewrite has bought.

#include <string>

#include "litefit/v1/report.pb.h"

namespace litefit::render {

// Such as "279 -> 158 kernels, 119 MB on the GPU, estimated 40 ms -> 30 ms; the CPU alone 60 ms".
// Nothing if the model does not start, or the report has no estimates.
std::string Costs(const v1::TargetReport& target);

// A sentence if the CPU is likely to beat every target that runs the model, and else nothing.
std::string CpuWins(const v1::Report& report);

// The verdicts on the target's fallback, which it must have.
std::string OnFallback(const v1::TargetReport& target);

}  // namespace litefit::render
