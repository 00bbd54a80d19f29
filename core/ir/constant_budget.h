#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "core/base/monitor.h"

namespace litefit::ir {

// Bounds the constants that one call makes, so that a small file cannot ask for gigabytes.
class ConstantBudget {
 public:
  // A call may make this many bytes of constants, plus kPerInputByte for each byte of its input.
  static constexpr int64_t kBaseBytes = int64_t{64} << 20;
  static constexpr int64_t kPerInputByte = 4;

  ConstantBudget(int64_t input_bytes, Monitor& monitor)
      : limit_(kBaseBytes + kPerInputByte * input_bytes), monitor_(monitor) {}

  // Call this before making a constant. OUT_OF_RANGE above the cap; else the monitor's answer.
  absl::Status Reserve(int64_t bytes);
  // For constants that were made and then thrown away.
  void Release(int64_t bytes);
  int64_t used() const { return used_; }

  // Not OK once the monitor has refused memory. The call must then end, since to go on without the
  // constant would make its result depend on the load.
  const absl::Status& monitor_status() const { return monitor_status_; }

 private:
  int64_t limit_;
  int64_t used_ = 0;
  int64_t ever_reserved_ = 0;
  Monitor& monitor_;
  absl::Status monitor_status_;
};

}  // namespace litefit::ir
