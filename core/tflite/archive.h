#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"

namespace litefit::tflite {

// The zip archive that may end a model file, with its labels and vocabularies. Its offsets usually
// count from the start of the whole file, so it cannot simply be copied to another place.
class Archive {
 public:
  // Nothing unless `file` ends with a sound archive whose directory lies at or after `model_end`.
  static std::optional<Archive> Find(absl::string_view file, size_t model_end);

  size_t start() const { return start_; }
  size_t size() const { return file_.size() - start_; }

  // The archive as it must read when it starts at `position`. Only the directory is copied.
  absl::StatusOr<Pieces> MovedTo(uint64_t position) const;

 private:
  // A number in the file.
  struct Field {
    size_t position;
    size_t width;
  };

  explicit Archive(absl::string_view file) : file_(file) {}

  // 0 beyond the end of the file.
  uint64_t Load(Field field) const;
  bool HasSignature(size_t position, absl::string_view signature) const;
  bool ReadDirectory(size_t end_record);
  std::optional<Field> OffsetOfEntry(size_t entry) const;

  absl::string_view file_;
  size_t start_ = 0;
  size_t directory_ = 0;
  // Those that count from the start of the file.
  std::vector<Field> offsets_;
};

}  // namespace litefit::tflite
