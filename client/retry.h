#pragma once

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace litefit::client {

// Whether another attempt may fare better. `answered` says that the status is a litefit server's
// own, and not that of the transport or a proxy.
bool IsTransient(const absl::Status& status, bool answered);

// The pause before retry number `retry`, counted from 0: `first` doubled that often, up to a cap,
// then scaled to between a half and the whole by `jitter`, which is in [0, 1].
absl::Duration Backoff(absl::Duration first, int retry, double jitter);

}  // namespace litefit::client
