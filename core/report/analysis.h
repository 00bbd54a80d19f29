#pragma once

// The analyzer's results as report messages.

#include <cstdint>

#include "absl/types/span.h"
#include "core/engine/remedies.h"
#include "core/ir/model.h"
#include "core/targets/target.h"
#include "litefit/v1/analysis_report.pb.h"

namespace litefit::report {

v1::TensorInfo DescribeTensor(const ir::Tensor& tensor);

// Repeated findings are grouped. Op indices are those of the model as it is written. There
// is one remedy for each finding, or none if nothing was tried.
v1::Assessment Describe(const ir::Model& model, const targets::Assessment& assessment,
                        absl::Span<const engine::Remedy> remedies = {});

v1::ModelSummary Summarize(const ir::Model& model, int64_t size_bytes);

}  // namespace litefit::report
