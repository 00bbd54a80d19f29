#pragma once

#include <memory>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "grpcpp/server_builder.h"
#include "server/access.h"

namespace litefit::server {

// Accepts connections for a gRPC server, whose own listener gives up for good when the process runs
// out of file descriptors.
class Listener {
 public:
  // Binds every address of the host, and ties them to the server that `builder` builds.
  static absl::StatusOr<std::unique_ptr<Listener>> Bind(
      const Address& address, std::shared_ptr<grpc::ServerCredentials> credentials,
      grpc::ServerBuilder& builder);

  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int port() const { return port_; }

  // Once the server is built.
  void Start();

 private:
  Listener() = default;

  void Accept(int socket, const std::stop_token& stop);

  std::vector<int> sockets_;
  int port_ = 0;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor_;
  std::vector<std::jthread> threads_;
};

}  // namespace litefit::server
