#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/byte_source.h"

namespace litefit {

// Immutable bytes, either borrowed from a call's input or shared between copies. Cheap to copy.
// Nothing is promised about alignment.
class Buffer {
 public:
  // So much of the start of large weights tells them apart.
  static constexpr size_t kTellingBytes = 256;

  Buffer() = default;

  // `bytes`, and their `source` if they come on demand, must outlive the buffer and its copies.
  static Buffer Borrow(absl::string_view bytes, ByteSource* source = nullptr) {
    return {nullptr, bytes, source};
  }

  static Buffer Own(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    const absl::string_view view = *owner;
    return {std::move(owner), view, nullptr};
  }

  // Each brings the whole buffer, so take a Slice to read a part.
  absl::string_view view() const {
    if (is_missing()) source_->Bring({view_});
    return view_;
  }
  const char* data() const { return view().data(); }
  // Where the bytes lie. It tells buffers apart, and must not be read.
  absl::string_view place() const { return view_; }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  bool borrowed() const { return owner_ == nullptr; }
  // Whether to read it would take a round trip.
  bool is_missing() const { return source_ != nullptr && source_->Lacks(view_); }
  ByteSource* source() const { return source_; }

  // Clamped to the buffer.
  Buffer Slice(size_t offset, size_t length = SIZE_MAX) const {
    return Part(absl::ClippedSubstr(view_, offset, length));
  }
  // `place` lies in the same input.
  Buffer Part(absl::string_view place) const { return {owner_, place, source_}; }

 private:
  Buffer(std::shared_ptr<const std::string> owner, absl::string_view view, ByteSource* source)
      : owner_(std::move(owner)), view_(view), source_(source) {}

  std::shared_ptr<const std::string> owner_;
  absl::string_view view_;
  ByteSource* source_ = nullptr;
};

// A file, as the concatenation of its pieces. A piece that points into the call's input is a range
// of that input, so unchanged weights are never copied.
using Pieces = std::vector<Buffer>;

size_t TotalSize(const Pieces& pieces);

// Brings what is missing of these parts of one input, in one round trip.
void Prefetch(const Pieces& parts);

// Copies every byte.
std::string Join(const Pieces& pieces);

// The bytes of a folder's files, by their paths within it, such as "variables/variables.index".
using Folder = std::map<std::string, absl::string_view>;

}  // namespace litefit
