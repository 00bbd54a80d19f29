#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace litefit::server {

// What the log and the metrics learn of one call.
struct CallRecord {
  struct Verdicts {
    std::string target;
    // Such as "partial". `after` is empty for an analysis.
    std::string before;
    std::string after;
  };

  // From the caller, and so never a label.
  std::string request_id;
  std::string peer;
  std::string model;

  std::string method;
  absl::Status status;
  absl::Duration duration;
  std::map<std::string, absl::Duration> phases;
  // Set once all of them have moved.
  std::optional<int64_t> input_bytes;
  std::optional<int64_t> output_bytes;
  int64_t reserved_bytes = 0;
  // Of the input, which is less where weights come on demand.
  int64_t received_bytes = 0;
  int round_trips = 0;
  bool slow = false;
  std::vector<Verdicts> verdicts;
  // How often each rewrite applied.
  std::vector<std::pair<std::string, int>> rewrites;
};

}  // namespace litefit::server
