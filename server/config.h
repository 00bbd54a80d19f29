#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>

#include "absl/time/time.h"

namespace litefit::server {

struct Limits {
  int64_t memory_budget = int64_t{4} << 30;
  int64_t max_model_bytes = int64_t{8} << 30;
  int64_t max_ops = 1'000'000;
  int max_running = 32;
  int max_queued = 256;
  absl::Duration idle_timeout = absl::Seconds(30);
  // Of the CPU. Zero means any.
  absl::Duration max_call_time = absl::Minutes(5);

  // For a model that does not come on demand.
  int64_t max_upload_bytes() const { return std::min(max_model_bytes, memory_budget); }
};

struct Config {
  std::string listen = "127.0.0.1:50051";
  // Empty turns either off.
  std::string metrics_listen = "127.0.0.1:9464";
  std::string health_listen;

  bool insecure = false;
  std::string tls_cert;
  std::string tls_key;
  std::string tls_client_ca;
  std::string token_file;

  Limits limits;
  // Zero means any.
  absl::Duration max_connection_age = absl::Minutes(2);
  absl::Duration drain_delay;
  absl::Duration drain_timeout = absl::Seconds(60);
};

// An exit code means that help, the version or a usage error has been printed.
std::variant<Config, int> ParseFlags(int argc, const char* const* argv);

}  // namespace litefit::server
