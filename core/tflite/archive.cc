#include "core/tflite/archive.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "core/base/status.h"

namespace litefit::tflite {

Archive::Archive(const Buffer& file, ZipDirectory directory)
    : file_(file), directory_(std::move(directory)), start_(directory_.position()) {
  for (const ZipDirectory::Entry& entry : directory_.entries())
    start_ = std::min(start_, entry.header);
}

std::optional<Archive> Archive::Find(const Buffer& file, size_t model_end) {
  absl::StatusOr<ZipDirectory> directory = ZipDirectory::Read(file, model_end);
  if (!directory.ok()) return std::nullopt;
  return Archive(file, *std::move(directory));
}

absl::StatusOr<Pieces> Archive::MovedTo(uint64_t position) const {
  std::string copy(file_.Slice(directory_.position()).view());
  std::vector<ZipDirectory::Field> offsets = directory_.own_offsets();
  for (const ZipDirectory::Entry& entry : directory_.entries()) offsets.push_back(entry.offset);
  if (directory_.base() != 0) offsets.clear();
  for (const ZipDirectory::Field& field : offsets) {
    if (!ZipDirectory::Store(field, directory_.Load(field) - start_ + position,
                             directory_.position(), copy)) {
      return BadInput(
          "cannot carry the attached files: the result passes 4 GiB, which their zip "
          "archive cannot address; attach them again in the zip64 format");
    }
  }
  return Pieces{file_.Slice(start_, directory_.position() - start_), Buffer::Own(std::move(copy))};
}

}  // namespace litefit::tflite
