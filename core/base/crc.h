#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"

namespace litefit {

// The CRC-32 of each file, as zlib computes it. Missing parts of an input are not brought for it.
absl::StatusOr<std::vector<uint32_t>> Crc32s(const std::vector<Pieces>& files, Monitor& monitor);

}  // namespace litefit
