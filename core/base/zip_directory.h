#pragma once

// Where the parts of a zip archive lie, for code that moves them and leaves their bytes alone.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"

namespace litefit {

class ZipDirectory {
 public:
  static constexpr absl::string_view kEntrySignature = "PK\x03\x04";

  // A number in the file.
  struct Field {
    size_t position = 0;
    size_t width = 0;
  };

  // What an entry's own header and the directory both say.
  struct Description {
    Field flags, method, crc, stored_size, size;
  };

  struct Entry {
    absl::string_view name;
    // Where its header and its data start.
    size_t header = 0;
    size_t data = 0;
    Description local, listed;
    Field offset;
  };

  // Of the archive that ends `file`, and whose directory lies at or after `earliest`. OUT_OF_RANGE
  // if it has too many entries.
  static absl::StatusOr<ZipDirectory> Read(const Buffer& file, size_t earliest,
                                           size_t most_entries = SIZE_MAX);

  const std::vector<Entry>& entries() const { return entries_; }
  size_t position() const { return position_; }
  // Those that lead to the directory and to its end.
  const std::vector<Field>& own_offsets() const { return own_offsets_; }
  // Where the offsets count from. Not 0 for an archive that was made apart and then appended.
  size_t base() const { return base_; }

  // 0 beyond the end of the file.
  uint64_t Load(Field field) const;
  // Into a copy of the file's bytes from `start` on. False if the value needs a zip64 field.
  static bool Store(Field field, uint64_t value, size_t start, std::string& copy);

 private:
  explicit ZipDirectory(const Buffer& file) : file_(file) {}

  bool HasSignature(size_t position, absl::string_view signature) const;
  absl::Status ReadEntries(size_t end_record, size_t most);
  absl::StatusOr<Entry> ReadEntry(size_t record) const;
  absl::Status ReadHeader(Entry& entry) const;
  static Description Describe(size_t flags);
  bool Widen(std::initializer_list<Field*> fields, size_t extra, size_t end) const;

  Buffer file_;
  size_t position_ = 0;
  size_t base_ = 0;
  std::vector<Entry> entries_;
  std::vector<Field> own_offsets_;
};

}  // namespace litefit
