#pragma once

#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"

namespace litefit::server {

// Why the server, rather than core, ended a call.
enum class Refusal {
  kUnauthenticated,
  kBadStream,
  kBadChecksum,
  kStalled,
  kTooLarge,
  kTooManyOps,
  kTooSlow,
  kOverBudget,
  kQueueFull,
  kEvicted,
  kDraining,
};

// A status with the code that the protocol gives to `refusal`, which it remembers.
absl::Status Refuse(Refusal refusal, absl::string_view message);

// The label of the refusal that made `status`, if one did.
std::optional<absl::string_view> RefusalLabel(const absl::Status& status);

std::vector<absl::string_view> AllRefusalLabels();

// The least back-off to suggest to the client. Zero unless the server is busy.
absl::Duration RetryAfter(const absl::Status& status);

}  // namespace litefit::server
