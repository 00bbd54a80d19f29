#pragma once

// Who may call.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/config.h"

namespace litefit::server {

struct Address {
  // An IPv6 address keeps its brackets.
  std::string host;
  int port = 0;
};

absl::StatusOr<Address> ParseAddress(absl::string_view text);

struct Secrets {
  // Empty without TLS.
  std::string certificate_pem;
  std::string key_pem;
  // Empty unless clients need certificates.
  std::string client_ca_pem;
  // Empty unless clients need a token.
  std::vector<std::string> tokens;

  bool operator==(const Secrets&) const = default;
};

// Reads the files that `config` names. Refuses a configuration that would listen beyond loopback
// with neither TLS, a token nor --insecure.
absl::StatusOr<Secrets> LoadSecrets(const Config& config);

// `authorization` is the value of that metadata key, or empty.
absl::Status Authenticate(const Secrets& secrets, absl::string_view authorization);

}  // namespace litefit::server
