#include "core/base/zip_directory.h"

#include <algorithm>
#include <cstring>

#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit {
namespace {

// The records of the zip format, by signature and fixed size.
constexpr absl::string_view kRecord = "PK\x01\x02";
constexpr absl::string_view kEnd = "PK\x05\x06";
constexpr absl::string_view kEnd64 = "PK\x06\x06";
constexpr absl::string_view kLocator64 = "PK\x06\x07";
constexpr size_t kHeaderSize = 30;
constexpr size_t kRecordSize = 46;
constexpr size_t kEndSize = 22;
constexpr size_t kEnd64Size = 56;
constexpr size_t kLocator64Size = 20;
constexpr size_t kLongestComment = 0xffff;
// In a 32-bit field: the value is in a zip64 field instead.
constexpr uint64_t kSeeZip64 = 0xffffffff;
constexpr uint64_t kZip64Extra = 1;
// With its name, its extra bytes and the start of its data.
constexpr size_t kUsualHeaderBytes = 1024;

absl::Status Misplaced(absl::string_view name) {
  return BadInput("the header of entry ", Quoted(name), " is not where the directory says");
}

}  // namespace

absl::StatusOr<ZipDirectory> ZipDirectory::Read(const Buffer& file, size_t earliest,
                                                size_t most_entries) {
  const size_t first =
      std::max(earliest, file.size() - std::min(file.size(), kEndSize + kLongestComment));
  const size_t found = file.Slice(first).view().rfind(kEnd);
  if (found == absl::string_view::npos || first + found + kEndSize > file.size())
    return BadInput("its directory is missing, as if the file were truncated");
  ZipDirectory directory(file);
  RETURN_IF_ERROR(directory.ReadEntries(first + found, most_entries));
  if (directory.position_ < earliest) return BadInput("its directory lies too early");
  return directory;
}

uint64_t ZipDirectory::Load(Field field) const {
  uint64_t value = 0;
  const absl::string_view bytes = file_.Slice(field.position, field.width).view();
  if (bytes.size() == field.width) std::memcpy(&value, bytes.data(), field.width);
  return value;
}

bool ZipDirectory::Store(Field field, uint64_t value, size_t start, std::string& copy) {
  if (field.width == 4 && value >= kSeeZip64) return false;
  std::memcpy(&copy[field.position - start], &value, field.width);
  return true;
}

bool ZipDirectory::HasSignature(size_t position, absl::string_view signature) const {
  return file_.Slice(position, signature.size()).view() == signature;
}

absl::Status ZipDirectory::ReadEntries(size_t end_record, size_t most) {
  size_t end = end_record;
  Field size = {end_record + 12, 4};
  Field offset = {end_record + 16, 4};
  if (Load(offset) != kSeeZip64) own_offsets_.push_back(offset);
  if (const size_t locator = end_record - kLocator64Size;
      HasSignature(locator, kLocator64) && HasSignature(locator - kEnd64Size, kEnd64)) {
    end = locator - kEnd64Size;
    size = {end + 40, 8};
    offset = {end + 48, 8};
    own_offsets_.insert(own_offsets_.end(), {offset, {locator + 8, 8}});
  }
  if (Load(size) > end || Load(offset) > end - Load(size))
    return BadInput("its directory lies outside the file");
  position_ = end - Load(size);
  base_ = position_ - Load(offset);
  Prefetch({file_.Slice(position_)});
  Pieces headers;
  for (size_t record = position_; record < end;) {
    const size_t next = record + kRecordSize + Load({record + 28, 2}) + Load({record + 30, 2}) +
                        Load({record + 32, 2});
    if (next > end || !HasSignature(record, kRecord))
      return BadInput("its directory breaks off at entry ", entries_.size());
    if (entries_.size() == most)
      return absl::OutOfRangeError(
          absl::StrCat("the zip archive has more than the limit of ", most, " entries"));
    ASSIGN_OR_RETURN(entries_.emplace_back(), ReadEntry(record));
    headers.push_back(file_.Slice(entries_.back().header, kUsualHeaderBytes));
    record = next;
  }
  Prefetch(headers);
  for (Entry& entry : entries_) RETURN_IF_ERROR(ReadHeader(entry));
  return absl::OkStatus();
}

ZipDirectory::Description ZipDirectory::Describe(size_t flags) {
  return {{flags, 2}, {flags + 2, 2}, {flags + 8, 4}, {flags + 12, 4}, {flags + 16, 4}};
}

absl::StatusOr<ZipDirectory::Entry> ZipDirectory::ReadEntry(size_t record) const {
  Entry entry = {.name = file_.Slice(record + kRecordSize, Load({record + 28, 2})).view(),
                 .listed = Describe(record + 8),
                 .offset = {record + 42, 4}};
  const size_t extra = record + kRecordSize + entry.name.size();
  if (!Widen({&entry.listed.size, &entry.listed.stored_size, &entry.offset}, extra,
             extra + Load({record + 30, 2})))
    return Misplaced(entry.name);
  entry.header = base_ + Load(entry.offset);
  return entry;
}

absl::Status ZipDirectory::ReadHeader(Entry& entry) const {
  entry.local = Describe(entry.header + 6);
  const size_t local_extra = entry.header + kHeaderSize + Load({entry.header + 26, 2});
  entry.data = local_extra + Load({entry.header + 28, 2});
  const bool sound = HasSignature(entry.header, kEntrySignature) && entry.data <= position_ &&
                     Widen({&entry.local.size, &entry.local.stored_size}, local_extra, entry.data);
  return sound ? absl::OkStatus() : Misplaced(entry.name);
}

// Those of `fields` that overflowed follow one another in the zip64 block of the extra bytes.
bool ZipDirectory::Widen(std::initializer_list<Field*> fields, size_t extra, size_t end) const {
  while (extra < end && Load({extra, 2}) != kZip64Extra) extra += 4 + Load({extra + 2, 2});
  size_t position = extra + 4;
  for (Field* field : fields) {
    if (Load(*field) != kSeeZip64) continue;
    *field = {std::exchange(position, position + 8), 8};
    if (position > end) return false;
  }
  return true;
}

}  // namespace litefit
