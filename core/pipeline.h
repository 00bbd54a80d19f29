#pragma once

// The whole public face of core. Every function is thread-safe and deterministic. A model or an
// option that is at fault gives INVALID_ARGUMENT, with a message that names the cause.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/outcome.h"
#include "litefit/v1/freeze.pb.h"
#include "litefit/v1/options.pb.h"
#include "litefit/v1/report.pb.h"

namespace litefit {

// What each chosen target does with `model`: a .tflite file, or a .litertlm or .task file of them.
// With a `source`, its bytes are brought as they are read.
absl::StatusOr<v1::Report> Analyze(absl::string_view model, const v1::Options& options,
                                   Monitor& monitor, ByteSource* source = nullptr);

// Fits such a file to the chosen targets. A model that stays partly on the CPU is a success.
absl::StatusOr<Outcome> Rewrite(absl::string_view model, const v1::Options& options,
                                Monitor& monitor, ByteSource* source = nullptr);

// Freezes one signature of the TensorFlow SavedModel in `folder` into a GraphDef.
absl::StatusOr<Outcome> Freeze(const Folder& folder, const v1::FreezeOptions& options,
                               Monitor& monitor);

struct Capabilities {
  struct Target {
    std::string name;
    std::string runtime_version;
  };
  std::string version;
  std::vector<Target> targets;
  // Every name that Report.rewrites can hold.
  std::vector<std::string> rewrites;
};

Capabilities GetCapabilities();

}  // namespace litefit
