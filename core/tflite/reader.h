#pragma once

#include "absl/status/statusor.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "core/ir/model.h"

namespace litefit::tflite {

// Reads a .tflite file, which may hold any bytes at all. The model borrows its weights from `file`.
// Tensor ids, op ids, positions and origins are the file's indices, and every index is in range.
// Only an op's inputs hold kNoTensor. A tensor has at most one writer, which precedes its readers,
// and a dense constant has all its bytes. A cycle of subgraphs is left to ir::Verify.
// For anything else the error is INVALID_ARGUMENT, and says what the file seems to be.
absl::StatusOr<ir::Model> Read(const Buffer& file, Monitor& monitor);

}  // namespace litefit::tflite
