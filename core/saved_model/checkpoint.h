#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/base/tensorflow.pb.h"

namespace litefit::saved_model {

// Where a restore op finds a variable's value.
struct CheckpointPlace {
  std::string key;
  // Empty unless the variable is one slice of the stored tensor.
  std::string slice_spec;
};

struct StoredTensor {
  int32_t type = 0;
  tf::Shape shape;
  // The fields of a tf::Tensor that hold the elements, serialised. Numbers are borrowed.
  Pieces elements;
  int64_t size_bytes = 0;
};

// The variables/ folder of a SavedModel.
class Checkpoint {
 public:
  // Reads the index, and checks that each entry lies within its shard. A model without variables
  // needs no such files.
  static absl::StatusOr<Checkpoint> Open(const Folder& folder, Monitor& monitor);

  absl::StatusOr<StoredTensor> Load(const CheckpointPlace& place, Monitor& monitor) const;

  // Reads every entry, used or not, as TensorFlow would on loading the model.
  absl::Status VerifyChecksums(Monitor& monitor) const;

 private:
  absl::Status ReadIndex(absl::string_view index, tf::CheckpointHeader& header, Monitor& monitor);
  absl::Status CheckBounds() const;
  absl::string_view BytesOf(const tf::CheckpointEntry& entry) const;
  std::string ShardName(int shard) const;
  absl::StatusOr<Pieces> LoadNumbers(const std::string& key, const tf::CheckpointEntry& entry,
                                     Monitor& monitor) const;

  int shard_count_ = 0;
  std::vector<absl::string_view> shards_;
  std::map<std::string, tf::CheckpointEntry> entries_;
};

}  // namespace litefit::saved_model
