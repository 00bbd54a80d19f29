#pragma once

// The analyzer's results as report messages.

#include <cstdint>

#include "absl/status/statusor.h"
#include "core/base/monitor.h"
#include "core/ir/model.h"
#include "core/targets/target.h"
#include "litefit/v1/analysis_report.pb.h"

namespace litefit::report {

v1::TensorInfo DescribeTensor(const Tensor& tensor);

// A report can be far larger than its model, so each part is charged as it is made.
absl::Status ChargeFor(const google::protobuf::Message& part, Monitor& monitor);

// The verdict, and the counts of ops and work.
v1::Assessment Totals(const targets::Assessment& assessment);

// Repeated findings are grouped. Op indices are those of the model as it is written. Each
// remedy is the change at the source.
absl::StatusOr<v1::Assessment> Describe(const ir::Model& model,
                                        const targets::Assessment& assessment, Monitor& monitor);

absl::StatusOr<v1::ModelSummary> Summarize(const ir::Model& model, int64_t size_bytes,
                                           Monitor& monitor);

}  // namespace litefit::report
