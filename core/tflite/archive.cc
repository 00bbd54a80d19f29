#include "core/tflite/archive.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "core/base/status.h"

namespace litefit::tflite {
namespace {

// The records of the zip format, by signature and fixed size.
constexpr absl::string_view kFileHeader = "PK\x03\x04";
constexpr absl::string_view kEntry = "PK\x01\x02";
constexpr absl::string_view kEnd = "PK\x05\x06";
constexpr absl::string_view kEnd64 = "PK\x06\x06";
constexpr absl::string_view kLocator64 = "PK\x06\x07";
constexpr size_t kEntrySize = 46;
constexpr size_t kEndSize = 22;
constexpr size_t kEnd64Size = 56;
constexpr size_t kLocator64Size = 20;

constexpr size_t kLongestComment = 0xffff;
// In a 32-bit field: the value is in a zip64 field instead.
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr uint64_t kZip64Extra = 1;

}  // namespace

std::optional<Archive> Archive::Find(absl::string_view file, size_t model_end) {
  const size_t earliest =
      std::max(model_end, file.size() - std::min(file.size(), kEndSize + kLongestComment));
  const size_t found = absl::ClippedSubstr(file, earliest).rfind(kEnd);
  if (found == absl::string_view::npos) return std::nullopt;
  Archive archive(file);
  const size_t end_record = earliest + found;
  if (end_record + kEndSize > file.size() || !archive.ReadDirectory(end_record) ||
      archive.directory_ < model_end) {
    return std::nullopt;
  }
  return archive;
}

uint64_t Archive::Load(Field field) const {
  uint64_t value = 0;
  const absl::string_view bytes = absl::ClippedSubstr(file_, field.position, field.width);
  if (bytes.size() == field.width) std::memcpy(&value, bytes.data(), field.width);
  return value;
}

bool Archive::HasSignature(size_t position, absl::string_view signature) const {
  return absl::StartsWith(absl::ClippedSubstr(file_, position), signature);
}

bool Archive::ReadDirectory(size_t end_record) {
  size_t directory_end = end_record;
  Field size = {end_record + 12, 4};
  Field offset = {end_record + 16, 4};
  if (Load(offset) != kSeeZip64) offsets_.push_back(offset);
  if (const size_t locator = end_record - kLocator64Size;
      HasSignature(locator, kLocator64) && HasSignature(locator - kEnd64Size, kEnd64)) {
    directory_end = locator - kEnd64Size;
    size = {directory_end + 40, 8};
    offset = {directory_end + 48, 8};
    offsets_.insert(offsets_.end(), {offset, {locator + 8, 8}});
  }
  if (Load(size) > directory_end) return false;
  start_ = directory_ = directory_end - Load(size);
  if (Load(offset) > directory_) return false;
  // Not 0 for an archive that was made apart and then appended, whose offsets count from its start.
  const size_t base = directory_ - Load(offset);

  for (size_t entry = directory_; entry < directory_end;) {
    const size_t next =
        entry + kEntrySize + Load({entry + 28, 2}) + Load({entry + 30, 2}) + Load({entry + 32, 2});
    if (next > directory_end || !HasSignature(entry, kEntry)) return false;
    const std::optional<Field> header = OffsetOfEntry(entry);
    if (!header || !HasSignature(base + Load(*header), kFileHeader)) return false;
    start_ = std::min<size_t>(start_, base + Load(*header));
    offsets_.push_back(*header);
    entry = next;
  }
  if (base != 0) offsets_.clear();
  return true;
}

std::optional<Archive::Field> Archive::OffsetOfEntry(size_t entry) const {
  if (const Field plain = {entry + 42, 4}; Load(plain) != kSeeZip64) return plain;
  size_t extra = entry + kEntrySize + Load({entry + 28, 2});
  const size_t end = extra + Load({entry + 30, 2});
  while (extra < end && Load({extra, 2}) != kZip64Extra) extra += 4 + Load({extra + 2, 2});
  // The two sizes come first, if they overflowed too.
  size_t position = extra + 4;
  for (const size_t size : {entry + 20, entry + 24}) {
    if (Load({size, 4}) == kSeeZip64) position += 8;
  }
  if (position + 8 > end) return std::nullopt;
  return Field{position, 8};
}

absl::StatusOr<Pieces> Archive::MovedTo(uint64_t position) const {
  std::string directory(file_.substr(directory_));
  for (const Field& field : offsets_) {
    const uint64_t moved = Load(field) - start_ + position;
    if (field.width == 4 && moved >= kSeeZip64) {
      return BadInput(
          "cannot carry the attached files: the result passes 4 GiB, which their zip "
          "archive cannot address; attach them again in the zip64 format");
    }
    std::memcpy(&directory[field.position - directory_], &moved, field.width);
  }
  return Pieces{Buffer::Borrow(file_.substr(start_, directory_ - start_)),
                Buffer::Own(std::move(directory))};
}

}  // namespace litefit::tflite
