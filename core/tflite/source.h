#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/base/status.h"
#include "core/tflite/extras.h"

namespace litefit::tflite {

// The error for a file that has the identifier of a model but is not a sound one.
template <typename... Parts>
absl::Status Damaged(const Parts&... parts) {
  return BadInput("damaged .tflite model: ", parts...);
}

// The error for a part that lies beyond the end of the file, or is not what it should be.
absl::Status Truncated(absl::string_view what, size_t file_size);

// Damaged, unless 0 <= index < count. `owner` is called only then.
template <typename Describe>
absl::Status CheckIndex(int64_t index, size_t count, absl::string_view kind,
                        const Describe& owner) {
  if (index >= 0 && index < static_cast<int64_t>(count)) return absl::OkStatus();
  return Damaged(owner(), " refers to ", kind, " ", index, ", which is out of range: there are ",
                 count);
}

// A file while it is read: its bounds, and the account of the memory that its graphs take.
class Source {
 public:
  Source(const Buffer& file, Monitor& monitor);

  const Buffer& input() const { return extras_.file; }
  // Only its structure, and what was read through input(), is at hand.
  absl::string_view file() const { return file_; }
  flatbuffers::Verifier& verifier() { return verifier_; }
  ModelExtras& extras() { return extras_; }

  // To be called before taking that much memory. Tables can share their parts, so that a small file
  // unfolds into a vast model; this refuses one.
  absl::Status Spend(size_t bytes);

  // The first field that the table sets and the schema lacks.
  std::optional<int> UnknownField(const void* table, int known_fields);

  template <typename T>
  std::optional<int> UnknownField(const T* table) {
    static const int kKnownFields = FieldCount(T::GetFullyQualifiedName());
    return UnknownField(table, kKnownFields);
  }

  // The bytes in `vector`, or else those at `offset`.
  absl::StatusOr<StoredData> Locate(const flatbuffers::Vector<uint8_t>* vector, uint64_t offset,
                                    uint64_t size);

  // Where the last thing that was verified or located ends.
  size_t end() const;

 private:
  absl::string_view file_;
  Monitor& monitor_;
  flatbuffers::Verifier verifier_;
  ModelExtras extras_;
  size_t spent_ = 0;
  size_t charged_ = 0;
  size_t located_end_ = 0;
  // Each distinct range, by start and size, and the sum of those sizes.
  absl::flat_hash_set<std::pair<const void*, size_t>> located_;
  size_t located_bytes_ = 0;
};

}  // namespace litefit::tflite
