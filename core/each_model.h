#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "core/base/monitor.h"
#include "core/containers/format.h"
#include "core/outcome.h"
#include "litefit/v1/options.pb.h"

namespace litefit {

// An analysis or a rewrite of one .tflite file. Its output is empty if the file stays as it is.
using ModelJob = absl::FunctionRef<absl::StatusOr<Outcome>(const containers::Member& model,
                                                           const v1::Options&, Monitor&)>;

// Does `job` on the file or, if that is a container, on each model in it.
absl::StatusOr<Outcome> ForEachModel(const Buffer& file, const v1::Options& options,
                                     Monitor& monitor, ModelJob job);

}  // namespace litefit
