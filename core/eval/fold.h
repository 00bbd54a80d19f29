#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "core/base/monitor.h"
#include "core/ir/names.h"
#include "core/ops/reader.h"

namespace litefit::eval {

// How closely the op's results can be computed now: its inputs are constants, perhaps behind
// DEQUANTIZE, or it reads nothing of them but a static shape. kNone if they cannot.
ops::Support FoldSupport(const Node& node);

// The bytes that Fold will make.
int64_t FoldedBytes(const Node& node);

// Whether that is more than this, and several times what it reads.
inline constexpr int64_t kMaxGrowthBytes = int64_t{16} << 20;
bool GrowsTooMuch(const Node& node);
// About how many numbers it will read.
int64_t FoldReads(const Node& node);

// One constant per result of an op that FoldSupport takes, or of one that follows from such ops.
// FAILED_PRECONDITION if the kernel would fail. A caller with a monitor bounds the work itself; for
// any other it must be in proportion to the data.
absl::StatusOr<std::vector<Tensor>> Fold(const Node& node, Monitor* monitor = nullptr);

// A sparse constant with its zeros filled in. INVALID_ARGUMENT if its index does not fit its shape
// or its data.
absl::StatusOr<Tensor> Densify(const Tensor& sparse);

}  // namespace litefit::eval
