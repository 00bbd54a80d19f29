#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "server/config.h"

namespace litefit::server {

// The service on its ports. To drain it, call FailHealth(), RefuseNewCalls(), wait for
// open_calls() to reach 0, and call Stop().
class Server {
 public:
  struct Ports {
    int grpc = 0;
    // 0 if not served.
    int metrics = 0;
    int health = 0;
  };

  // INVALID_ARGUMENT for a bad configuration, UNAVAILABLE for a port that cannot be had.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const Config& config);

  // Stops, if need be.
  virtual ~Server() = default;

  virtual Ports ports() const = 0;
  virtual int open_calls() const = 0;

  // Reads the certificates and the tokens again, and says whether any is new. After an error, the
  // old ones stay.
  virtual absl::StatusOr<bool> Reload() = 0;

  // Health says NOT_SERVING from now on. Calls are still served.
  virtual void FailHealth() = 0;

  // Queued calls and later ones are UNAVAILABLE. Running calls go on.
  virtual void RefuseNewCalls() = 0;

  // Ends the calls that are still open as UNAVAILABLE, and waits for their work to stop.
  virtual void Stop() = 0;
};

// Sends gRPC's own messages to the log, so that every line of it is JSON.
void CaptureGrpcLog();

}  // namespace litefit::server
