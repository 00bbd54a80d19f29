#include "core/saved_model/crc32c.h"

#include <array>
#include <bit>
#include <cstring>

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace litefit::saved_model {
namespace {

constexpr std::array<uint32_t, 256> kByteTable = [] {
  constexpr uint32_t kReversedPolynomial = 0x82f63b78;
  std::array<uint32_t, 256> table = {};
  for (uint32_t byte = 0; byte < table.size(); ++byte) {
    uint32_t state = byte;
    for (int bit = 0; bit < 8; ++bit) state = (state >> 1) ^ (state & 1 ? kReversedPolynomial : 0);
    table[byte] = state;
  }
  return table;
}();

#ifdef __x86_64__
// Leaves fewer than 8 bytes.
__attribute__((target("sse4.2"))) uint32_t ConsumeWords(uint32_t state, absl::string_view& bytes) {
  const char* next = bytes.data();
  const char* const end = next + bytes.size() / 8 * 8;
  uint64_t wide = state;
  for (uint64_t word = 0; next != end; next += sizeof(word)) {
    std::memcpy(&word, next, sizeof(word));
    wide = _mm_crc32_u64(wide, word);
  }
  bytes.remove_prefix(end - bytes.data());
  return static_cast<uint32_t>(wide);
}
#endif

}  // namespace

uint32_t ExtendCrc32c(uint32_t crc, absl::string_view bytes) {
  uint32_t state = ~crc;
#ifdef __x86_64__
  if (__builtin_cpu_supports("sse4.2")) state = ConsumeWords(state, bytes);
#endif
  for (const char byte : bytes) {
    state = (state >> 8) ^ kByteTable[(state ^ static_cast<uint8_t>(byte)) & 0xff];
  }
  return ~state;
}

uint32_t MaskCrc32c(uint32_t crc) {
  constexpr uint32_t kDelta = 0xa282ead8;
  return std::rotr(crc, 15) + kDelta;
}

}  // namespace litefit::saved_model
