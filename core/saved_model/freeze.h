#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "litefit/v1/freeze.pb.h"

namespace litefit::saved_model {

struct Frozen {
  // A serialised GraphDef. The values of variables are borrowed from the folder.
  Pieces graph;
  v1::FrozenGraph report;
  std::vector<std::string> warnings;
};

// Freezes one signature of the SavedModel in `folder`, whose files may hold any bytes at all.
absl::StatusOr<Frozen> Freeze(const Folder& folder, absl::string_view signature_key,
                              Monitor& monitor);

}  // namespace litefit::saved_model
