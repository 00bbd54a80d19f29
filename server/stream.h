#pragma once

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "litefit/v1/service.pb.h"

namespace litefit::server {

// One open call, apart from gRPC. After an error the call must end, and with that error.
class Stream {
 public:
  virtual ~Stream() = default;

  // False at the end of the client's stream. Refused as stalled at `deadline`.
  virtual absl::StatusOr<bool> Read(v1::CallRequest& request, absl::Time deadline) = 0;

  // Unless `urgent`, a small response may be held back to travel with the next.
  virtual absl::Status Write(const v1::CallResponse& response, bool urgent) = 0;

  // An error once the call was cancelled, is past its deadline or must give way to a shutdown.
  virtual absl::Status Poll() = 0;
};

}  // namespace litefit::server
