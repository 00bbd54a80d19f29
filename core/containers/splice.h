#pragma once

#include <cstddef>
#include <string>

#include "core/base/buffer.h"

namespace litefit::containers {

// Copies a file from front to back, with some of its ranges replaced.
class Splice {
 public:
  // The first `start` bytes are left to the caller.
  Splice(const Buffer& file, size_t start) : file_(file), read_(start), written_(start) {}

  // Where a position that has yet to be reached will lie, as things stand.
  size_t Moved(size_t position) const { return position - read_ + written_; }

  // Copies up to `begin`, and writes `content` in place of what lies from there to `end`.
  void Replace(size_t begin, size_t end, const Pieces& content) {
    pieces_.push_back(file_.Slice(read_, begin - read_));
    pieces_.insert(pieces_.end(), content.begin(), content.end());
    written_ = Moved(begin) + TotalSize(content);
    read_ = end;
  }

  // Puts zeros in place of the gap up to `next`, so that the rest moves by a multiple of
  // `alignment`, which is a power of two.
  void Realign(size_t next, size_t alignment) {
    Replace(read_, next, {Buffer::Own(std::string((next - written_) & (alignment - 1), '\0'))});
  }

  Pieces Finish() && {
    Replace(file_.size(), file_.size(), {});
    std::erase_if(pieces_, [](const Buffer& piece) { return piece.empty(); });
    return std::move(pieces_);
  }

 private:
  Buffer file_;
  size_t read_;
  size_t written_;
  Pieces pieces_;
};

}  // namespace litefit::containers
