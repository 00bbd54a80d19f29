#pragma once

// The promise that a model does not get slower, or much larger, unless that mends it or a flag
// asks.

#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "core/engine/request.h"
#include "core/engine/score.h"
#include "core/targets/target.h"

namespace litefit::engine {

// Whoever chooses a GPU runtime pays to start it, so the first op there is not charged for that.
double WithoutHandOffs(const targets::Estimate& estimate);

// What may be added to a model unasked. In time, less is beyond what the estimate can tell.
struct Allowance {
  // No file is held to less growth than this.
  static constexpr int64_t kLeastStoredBytes = 10'000;

  // Whoever names targets has said where the model runs, so then its size and the CPU count less.
  static Allowance For(const targets::Estimate& model, const v1::Options& options);

  // By how much a file of this size may grow.
  static int64_t Growth(int64_t bytes);

  // Each is OK, or a decline that says which part is exceeded.

  // For an edit, whatever it may save on the CPU: only the whole model shows that.
  absl::Status Check(const Score& edit) const;
  // For a model before and after. `runs` says whether the target's own time counts.
  absl::Status Check(const targets::Estimate& before, const targets::Estimate& after,
                     bool runs) const;

  double gpu_seconds = std::numeric_limits<double>::infinity();
  // For phones that run the same file without a GPU.
  double cpu_seconds = std::numeric_limits<double>::infinity();
  int64_t stored_bytes = std::numeric_limits<int64_t>::max();
};

}  // namespace litefit::engine
