#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/supply.h"

namespace litefit {

// Immutable bytes, either borrowed from a call's input or shared between copies. Cheap to copy.
// Nothing is promised about alignment.
class Buffer {
 public:
  Buffer() = default;

  // `bytes` must outlive the buffer and its copies.
  static Buffer Borrow(absl::string_view bytes) { return {nullptr, bytes}; }

  static Buffer Own(std::string bytes) {
    auto owner = std::make_shared<const std::string>(std::move(bytes));
    const absl::string_view view = *owner;
    return {std::move(owner), view};
  }

  // Each brings the whole buffer, so take a Slice to read a part.
  absl::string_view view() const { return Brought(view_); }
  const char* data() const { return view().data(); }
  // Where the bytes lie. It tells buffers apart, and must not be read.
  absl::string_view place() const { return view_; }
  size_t size() const { return view_.size(); }
  bool empty() const { return view_.empty(); }
  bool borrowed() const { return owner_ == nullptr; }

  // Clamped to the buffer.
  Buffer Slice(size_t offset, size_t length) const {
    return {owner_, absl::ClippedSubstr(view_, offset, length)};
  }

 private:
  Buffer(std::shared_ptr<const std::string> owner, absl::string_view view)
      : owner_(std::move(owner)), view_(view) {}

  std::shared_ptr<const std::string> owner_;
  absl::string_view view_;
};

// A file, as the concatenation of its pieces. A piece that points into the call's input is a range
// of that input, so unchanged weights are never copied.
using Pieces = std::vector<Buffer>;

size_t TotalSize(const Pieces& pieces);

// Copies every byte.
std::string Join(const Pieces& pieces);

}  // namespace litefit
