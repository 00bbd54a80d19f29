#pragma once

#include <string>

#include "litefit/client.h"

namespace litefit::client {

inline bool UsesTls(const Config& config) {
  return config.tls || !config.tls_ca_pem.empty() || !config.tls_key_pem.empty();
}

// Whether gRPC made no connection, though a server was there.
bool MayBeHandshake(const absl::Status& status);

// gRPC does not tell why a connection failed. This shakes hands with `server` once more, and says
// which side lacks what. Empty if TLS is not the cause.
std::string ExplainHandshake(const Config& config, const std::string& server);

}  // namespace litefit::client
