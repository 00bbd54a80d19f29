#include "core/base/buffer.h"

namespace litefit {

size_t TotalSize(const Pieces& pieces) {
  size_t total = 0;
  for (const Buffer& piece : pieces) total += piece.size();
  return total;
}

std::string Join(const Pieces& pieces) {
  std::string joined;
  joined.reserve(TotalSize(pieces));
  for (const Buffer& piece : pieces) joined.append(piece.data(), piece.size());
  return joined;
}

}  // namespace litefit
