#pragma once

#include <cstdint>

#include "absl/strings/string_view.h"

namespace litefit::saved_model {

// The CRC-32C of some bytes followed by `bytes`, given that of the former. That of none is 0.
uint32_t ExtendCrc32c(uint32_t crc, absl::string_view bytes);

// The form in which checkpoints store a CRC.
uint32_t MaskCrc32c(uint32_t crc);

}  // namespace litefit::saved_model
