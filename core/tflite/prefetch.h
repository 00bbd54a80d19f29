#pragma once

#include "absl/status/status.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"

namespace litefit::tflite {

// For a file that comes on demand: brings all that the schema reaches, apart from the inside of its
// large buffers. It takes a round trip for each level of tables, and leaves damage to the reader.
absl::Status PrefetchStructure(const Buffer& file, Monitor& monitor);

}  // namespace litefit::tflite
