#pragma once

#include <memory>
#include <mutex>

#include "grpc/grpc_security.h"
#include "grpcpp/security/server_credentials.h"
#include "server/access.h"

namespace litefit::server {

// The secrets in force. Thread-safe.
class Credentials {
 public:
  explicit Credentials(Secrets secrets)
      : secrets_(std::make_shared<const Secrets>(std::move(secrets))) {}

  std::shared_ptr<const Secrets> secrets() const;

  // For later calls and handshakes. Says whether anything is new.
  bool Replace(Secrets secrets);

  // They refer to this object, which must outlive their server.
  std::shared_ptr<grpc::ServerCredentials> ForGrpc();

 private:
  // gRPC asks before each handshake.
  static grpc_ssl_certificate_config_reload_status Fetch(
      void* self, grpc_ssl_server_certificate_config** config);

  mutable std::mutex mutex_;
  std::shared_ptr<const Secrets> secrets_;
  // Those that gRPC has.
  std::shared_ptr<const Secrets> fetched_;
};

}  // namespace litefit::server
