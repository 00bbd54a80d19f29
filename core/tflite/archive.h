#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/base/zip_directory.h"

namespace litefit::tflite {

// The zip archive that may end a model file, with its labels and vocabularies. Its offsets usually
// count from the start of the whole file, so it cannot simply be copied to another place.
class Archive {
 public:
  // Nothing unless `file` ends with a sound archive whose directory lies at or after `model_end`.
  static std::optional<Archive> Find(const Buffer& file, size_t model_end);

  size_t start() const { return start_; }
  size_t size() const { return file_.size() - start_; }

  // The archive as it must read when it starts at `position`. Only the directory is copied.
  absl::StatusOr<Pieces> MovedTo(uint64_t position) const;

 private:
  Archive(const Buffer& file, ZipDirectory directory);

  Buffer file_;
  ZipDirectory directory_;
  size_t start_;
};

}  // namespace litefit::tflite
