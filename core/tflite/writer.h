#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/ir/model.h"

namespace litefit::tflite {

struct Written {
  // Weights that the model borrows are pieces of their own, and are not copied.
  Pieces pieces;
  // Bytes of the original that nothing uses any more, kept because an unknown table refers into it.
  int64_t dead_bytes = 0;
  // For the report, a sentence each: metadata that no longer fits the model.
  std::vector<std::string> warnings;
};

// Writes each graph's ops in the order of its Schedule(). The same model gives the same bytes.
// What cannot be carried safely is INVALID_ARGUMENT, by name or number.
absl::StatusOr<Written> Write(const ir::Model& model);

}  // namespace litefit::tflite
