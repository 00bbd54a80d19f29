#include "core/saved_model/crc32c.h"

#include <isa-l/crc.h>

#include <bit>

namespace litefit::saved_model {

uint32_t ExtendCrc32c(uint32_t crc, absl::string_view bytes) {
  // The library counts in an int, and leaves the inversions to its caller.
  constexpr size_t kStep = size_t{1} << 30;
  for (size_t start = 0; start < bytes.size(); start += kStep) {
    const absl::string_view step = bytes.substr(start, kStep);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(step.data()));
    crc = ~crc32_iscsi(data, static_cast<int>(step.size()), ~crc);
  }
  return crc;
}

uint32_t MaskCrc32c(uint32_t crc) {
  constexpr uint32_t kDelta = 0xa282ead8;
  return std::rotr(crc, 15) + kDelta;
}

}  // namespace litefit::saved_model
