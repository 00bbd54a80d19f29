#include "client/retry.h"

#include <algorithm>
#include <cmath>

namespace litefit::client {

bool IsTransient(const absl::Status& status, bool answered) {
  switch (status.code()) {
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDataLoss:
      return true;
    // How a proxy's reset of the stream arrives when its server dies.
    case absl::StatusCode::kCancelled:
    case absl::StatusCode::kInternal:
    case absl::StatusCode::kUnknown:
      return !answered;
    default:
      return false;
  }
}

absl::Duration Backoff(absl::Duration first, int retry, double jitter) {
  constexpr absl::Duration kLongest = absl::Seconds(30);
  return std::min(first * std::exp2(retry), kLongest) * (0.5 + 0.5 * jitter);
}

}  // namespace litefit::client
