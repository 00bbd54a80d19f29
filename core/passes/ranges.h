#pragma once

// Whether --input-range and --ranges belong to a model.

#include "absl/status/status.h"
#include "core/base/buffer.h"
#include "core/ir/model.h"
#include "litefit/v1/options.pb.h"

namespace litefit::passes {

// Fails for a name that the model lacks, and for ranges that were measured on another file.
absl::Status CheckRanges(const ir::Model& model, const Buffer& file, const v1::Options& options);

// Notes in a result what the ranges were measured on, so that it takes them too.
void NoteMeasuredFile(const v1::Options& options, ir::Model& result);

// Fails unless `ranges` were measured on `file`, or on the model that it was rewritten from.
absl::Status CheckMeasured(const ir::Model& model, const Buffer& file, const v1::Ranges& ranges);

}  // namespace litefit::passes
