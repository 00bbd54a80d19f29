#pragma once

#include <cstdint>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/base/monitor.h"
#include "core/ir/model.h"
#include "core/targets/target.h"
#include "litefit/v1/analysis_report.pb.h"

namespace litefit::report {

// A model, and what is known of its file.
struct AssessedFile {
  const ir::Model& model;
  int64_t size_bytes = 0;
  // The file is the writer's, which numbers the tensors anew, and not the one that was read.
  bool rewritten = false;
  // One for each target.
  absl::Span<const targets::Assessment> assessments;
};

// Every op, tensor and signature, under the file's own indices, and where the bytes go.
absl::StatusOr<v1::Listing> List(const AssessedFile& file,
                                 absl::Span<const targets::Target* const> targets,
                                 Monitor& monitor);

}  // namespace litefit::report
