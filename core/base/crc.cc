#include "core/base/crc.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <bit>

#include "core/base/status.h"

namespace litefit {
namespace {

constexpr size_t kBytesPerPoll = 64 << 20;

Pieces Steps(const Pieces& file) {
  Pieces steps;
  for (const Buffer& piece : file) {
    for (size_t start = 0; start < piece.size(); start += kBytesPerPoll)
      steps.push_back(piece.Slice(start, kBytesPerPoll));
  }
  return steps;
}

}  // namespace

absl::StatusOr<std::vector<uint32_t>> Crc32s(const std::vector<Pieces>& files, Monitor& monitor) {
  std::vector<absl::string_view> missing;
  ByteSource* source = nullptr;
  for (const Pieces& file : files) {
    for (const Buffer& step : Steps(file)) {
      if (!step.is_missing()) continue;
      missing.push_back(step.place());
      source = step.source();
    }
  }
  const std::vector<uint32_t> supplied =
      source == nullptr ? std::vector<uint32_t>() : source->Crcs(missing);
  auto next = supplied.begin();
  std::vector<uint32_t> crcs;
  for (const Pieces& file : files) {
    uint32_t& crc = crcs.emplace_back();
    for (const Buffer& step : Steps(file)) {
      RETURN_IF_ERROR(monitor.Poll());
      const auto* bytes = reinterpret_cast<const unsigned char*>(step.place().data());
      crc = step.is_missing() ? crc32_combine(crc, *next++, std::ssize(step))
                              : crc32_gzip_refl(crc, bytes, step.size());
    }
  }
  return crcs;
}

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

}  // namespace litefit
