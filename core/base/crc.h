#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"

namespace litefit {

// The CRC-32 of each file, as zlib computes it. Missing parts of an input are not brought for it.
absl::StatusOr<std::vector<uint32_t>> Crc32s(const std::vector<Pieces>& files, Monitor& monitor);

// The CRC-32C of some bytes followed by `bytes`, given that of the former. That of none is 0.
uint32_t ExtendCrc32c(uint32_t crc, absl::string_view bytes);

// The form in which checkpoints store a CRC.
uint32_t MaskCrc32c(uint32_t crc);

}  // namespace litefit
