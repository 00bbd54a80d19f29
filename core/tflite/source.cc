#include "core/tflite/source.h"

#include <algorithm>

namespace litefit::tflite {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

// A converter's graphs take at most some 10 times their size in the file.
size_t MemoryLimit(size_t file_size) { return std::min(32 * file_size + 16 * kMiB, 1536 * kMiB); }

constexpr size_t kChargeStep = size_t{64} * 1024;

flatbuffers::Verifier MakeVerifier(absl::string_view file) {
  const size_t size = std::min(file.size(), kFlatbufferLimit);
  flatbuffers::Verifier::Options options;
  // Each table takes at least an offset, unless it is reached along several paths.
  options.max_tables = size / sizeof(flatbuffers::uoffset_t);
  return flatbuffers::Verifier(reinterpret_cast<const uint8_t*>(file.data()), size, options);
}

}  // namespace

absl::Status Truncated(absl::string_view what, size_t file_size) {
  return BadInput("the file seems to be a truncated or corrupt .tflite model: ", what,
                  " does not fit in its ", file_size, " bytes");
}

Source::Source(const Buffer& file, Monitor& monitor)
    : file_(file.place()),
      monitor_(monitor),
      verifier_(MakeVerifier(file_)),
      extras_{.file = file} {}

absl::Status Source::Spend(size_t bytes) {
  spent_ += bytes;
  if (spent_ <= charged_) return absl::OkStatus();
  if (spent_ > MemoryLimit(file_.size())) {
    return BadInput("the model's graphs are too large: its ", file_.size(),
                    " bytes unfold into more than ", MemoryLimit(file_.size()) / kMiB, " MiB");
  }
  const size_t step = std::max(spent_ - charged_, kChargeStep);
  charged_ += step;
  RETURN_IF_ERROR(monitor_.Poll());
  return monitor_.Charge(static_cast<int64_t>(step));
}

std::optional<int> Source::UnknownField(const void* table, int known_fields) {
  if (table == nullptr) return std::nullopt;
  // Not memory, but counting it bounds the time spent on long vtables that many tables share.
  spent_ += VtableBytes(table);
  if (spent_ > MemoryLimit(file_.size())) return known_fields;
  return FirstSetField(table, known_fields);
}

absl::StatusOr<StoredData> Source::Locate(const flatbuffers::Vector<uint8_t>* vector,
                                          uint64_t offset, uint64_t size) {
  StoredData data = {.bytes = Bytes(vector)};
  if (vector == nullptr && offset > 1) {
    if (offset > file_.size() || size > file_.size() - offset) {
      return Truncated(absl::StrCat("a buffer of ", size, " bytes at offset ", offset),
                       file_.size());
    }
    data = {.bytes = file_.substr(offset, size), .by_offset = true};
    located_end_ = std::max<size_t>(located_end_, offset + size);
  }
  if (!data.bytes.empty() && located_.emplace(data.bytes.data(), data.bytes.size()).second) {
    // Each would be written on its own.
    located_bytes_ += data.bytes.size();
    if (located_bytes_ > 4 * file_.size()) return Damaged("its buffers overlap many times over");
  }
  return data;
}

size_t Source::end() const {
  // 0 if the last thing ends the file without its padding.
  const size_t verified_end = verifier_.GetComputedSize();
  return verified_end != 0 ? std::max(verified_end, located_end_) : file_.size();
}

}  // namespace litefit::tflite
