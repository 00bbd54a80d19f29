// A MediaPipe .task file: a zip archive whose entries are stored as they are, since its loader maps
// them in place. Zeros before and between the entries align them.

#include <algorithm>
#include <bit>
#include <cstring>

#include "absl/strings/match.h"
#include "core/base/crc.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "core/base/zip_directory.h"
#include "core/containers/format.h"
#include "core/containers/splice.h"

namespace litefit::containers {
namespace {

using Entry = ZipDirectory::Entry;

// Entries keep the alignment that they all have, between these.
constexpr size_t kLeastAlignment = 16;
constexpr size_t kMostAlignment = 64 << 10;
// The flag for sizes that follow the data, and not the header.
constexpr uint64_t kSizesFollow = 1 << 3;

template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return BadInput("damaged zip archive or .task file: ", parts...);
}

bool IsNamedAsMember(absl::string_view name) {
  return absl::EndsWithIgnoreCase(name, ".tflite") || absl::EndsWithIgnoreCase(name, ".task") ||
         absl::StartsWith(name, "TF_LITE_");
}

class Task final : public Format {
 public:
  Task(const Buffer& file, ZipDirectory directory)
      : file_(file), directory_(std::move(directory)), entries_(directory_.entries()) {
    std::ranges::stable_sort(entries_, {}, &Entry::header);
  }

  absl::Status Read(Monitor& monitor) {
    size_t taken = 0;
    for (const Entry& entry : entries_) {
      const std::string name = absl::StrCat("entry ", Quoted(entry.name));
      const uint64_t size = directory_.Load(entry.listed.stored_size);
      if (size > directory_.position() - entry.data)
        return Damaged(name, " runs past the end of the entries");
      if (entry.header < taken) return Damaged(name, " overlaps what comes before it");
      taken = entry.data + size;
      const Buffer bytes = file_.Slice(entry.data, size);
      const bool is_stored = directory_.Load(entry.listed.method) == 0;
      if (!is_stored && IsNamedAsMember(entry.name))
        return BadInput(name,
                        " of the zip archive is compressed, which MediaPipe does not load; unpack "
                        "it, or store it uncompressed");
      is_member_.push_back(is_stored &&
                           (IsNamedAsMember(entry.name) || bytes.Slice(4, 4).view() == "TFL3"));
      if (is_member_.back()) members_.push_back({name, bytes});
    }
    // Any other zip archive is refused as it is, however large.
    return members_.empty() ? absl::OkStatus() : CheckCrcs(monitor);
  }

  const std::vector<Member>& members() const override { return members_; }

  absl::StatusOr<Pieces> With(const Contents& contents) const override {
    const size_t start = directory_.position();
    std::string listing(file_.Slice(start).view());
    Splice splice(file_, 0);
    bool fits = true;
    const auto move = [&](ZipDirectory::Field offset, size_t position) {
      fits &= ZipDirectory::Store(
          offset, directory_.Load(offset) + splice.Moved(position) - position, start, listing);
    };
    auto content = contents.begin();
    for (size_t at = 0; at < entries_.size(); content += is_member_[at++]) {
      const Entry& entry = entries_[at];
      move(entry.offset, entry.header);
      if (!is_member_[at] || !content->has_value()) continue;
      Monitor unwatched;
      ASSIGN_OR_RETURN(const std::vector<uint32_t> crcs, Crc32s({**content}, unwatched));
      const uint32_t crc = crcs.front();
      std::string header(file_.Slice(entry.header, entry.data - entry.header).view());
      fits &= Describe(entry.local, crc, TotalSize(**content), entry.header, header) &&
              Describe(entry.listed, crc, TotalSize(**content), start, listing);
      splice.Replace(entry.header, entry.data, {Buffer::Own(std::move(header))});
      splice.Replace(entry.data, entry.data + directory_.Load(entry.listed.stored_size), **content);
      const bool is_last = at + 1 == entries_.size();
      splice.Realign(is_last ? start : entries_[at + 1].header, is_last ? 1 : Alignment());
    }
    for (const ZipDirectory::Field& offset : directory_.own_offsets()) move(offset, start);
    if (!fits)
      return BadInput(
          "the result passes 4 GiB, which this zip archive cannot address; bundle it in the zip64 "
          "format");
    splice.Replace(start, file_.size(), {Buffer::Own(std::move(listing))});
    return std::move(splice).Finish();
  }

 private:
  absl::Status CheckCrcs(Monitor& monitor) const {
    std::vector<const Entry*> stored;
    std::vector<Pieces> files;
    for (const Entry& entry : entries_) {
      if (directory_.Load(entry.listed.method) != 0) continue;
      stored.push_back(&entry);
      files.push_back({file_.Slice(entry.data, directory_.Load(entry.listed.stored_size))});
    }
    ASSIGN_OR_RETURN(const std::vector<uint32_t> crcs, Crc32s(files, monitor));
    for (size_t index = 0; const Entry* entry : stored) {
      if (crcs[index++] != directory_.Load(entry->listed.crc))
        return Damaged("entry ", Quoted(entry->name), " does not match its checksum");
    }
    return absl::OkStatus();
  }

  bool Describe(const ZipDirectory::Description& fields, uint32_t crc, uint64_t size, size_t start,
                std::string& copy) const {
    std::memcpy(&copy[fields.crc.position - start], &crc, sizeof crc);
    return ZipDirectory::Store(fields.flags, directory_.Load(fields.flags) & ~kSizesFollow, start,
                               copy) &&
           ZipDirectory::Store(fields.stored_size, size, start, copy) &&
           ZipDirectory::Store(fields.size, size, start, copy);
  }

  size_t Alignment() const {
    size_t bits = kMostAlignment;
    for (const Entry& entry : entries_) bits |= entry.data;
    return std::max(size_t{1} << std::countr_zero(bits), kLeastAlignment);
  }

  Buffer file_;
  ZipDirectory directory_;
  // In the order of the file.
  std::vector<Entry> entries_;
  std::vector<bool> is_member_;
  std::vector<Member> members_;
};

}  // namespace

bool IsZip(const Buffer& file) {
  const size_t most_zeros =
      file.Slice(0, 4).view() == absl::string_view("\0\0\0\0", 4) ? kMostAlignment : 4;
  const absl::string_view start =
      file.Slice(0, most_zeros + ZipDirectory::kEntrySignature.size()).view();
  return absl::StartsWith(absl::ClippedSubstr(start, start.find_first_not_of('\0')),
                          ZipDirectory::kEntrySignature);
}

absl::StatusOr<std::unique_ptr<Format>> ReadTask(const Buffer& file, Monitor& monitor) {
  absl::StatusOr<ZipDirectory> directory = ZipDirectory::Read(file, 0, kMaxEntries);
  if (!directory.ok())
    return absl::IsOutOfRange(directory.status()) ? BadInput(directory.status().message())
                                                  : Damaged(directory.status().message());
  auto format = std::make_unique<Task>(file, *std::move(directory));
  RETURN_IF_ERROR(format->Read(monitor));
  return format;
}

}  // namespace litefit::containers
