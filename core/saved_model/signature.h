#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/tensorflow.pb.h"

namespace litefit::saved_model {

// The only one, or the one that is tagged for serving.
absl::StatusOr<const tf::MetaGraph*> ChooseMetaGraph(const tf::SavedModel& model);

struct ChosenSignature {
  std::string key;
  // Sorted by key. Each is a dense tensor of values.
  std::vector<tf::Signature::Entry> inputs;
  std::vector<tf::Signature::Entry> outputs;
};

// An empty `key` means "serving_default", or the only one. An error lists those that exist.
absl::StatusOr<ChosenSignature> ChooseSignature(const tf::MetaGraph& meta_graph,
                                                absl::string_view key);

}  // namespace litefit::saved_model
