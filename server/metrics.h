#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "server/access.h"
#include "server/admission.h"
#include "server/call_record.h"

namespace litefit::server {

// The Prometheus metrics that docs/metrics.md lists. Thread-safe.
class Metrics {
 public:
  // Every series of `methods` starts at zero, so that a rate sees its first call. `admission` must
  // outlive the metrics.
  Metrics(const std::vector<std::string>& methods, const Limits& limits,
          const Admission& admission);
  ~Metrics();

  // Serves /metrics until the object is destroyed, and returns the port.
  absl::StatusOr<int> Listen(const Address& address);

  void Record(const CallRecord& call);
  void RecordDraining();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace litefit::server
