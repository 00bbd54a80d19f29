#include "core/base/buffer.h"

namespace litefit {

size_t TotalSize(const Pieces& pieces) {
  size_t total = 0;
  for (const Buffer& piece : pieces) total += piece.size();
  return total;
}

void Prefetch(const Pieces& parts) {
  std::vector<absl::string_view> places;
  for (const Buffer& part : parts) places.push_back(part.place());
  if (!parts.empty() && parts.front().source() != nullptr) parts.front().source()->Bring(places);
}

std::string Join(const Pieces& pieces) {
  std::string joined;
  joined.reserve(TotalSize(pieces));
  for (const Buffer& piece : pieces) joined.append(piece.data(), piece.size());
  return joined;
}

}  // namespace litefit
