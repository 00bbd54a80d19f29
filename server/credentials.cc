#include "server/credentials.h"

#include <string>
#include <utility>

namespace litefit::server {
namespace {

// gRPC's C++ classes cannot renew a certificate that has been checked first; its C ones can.
class Wrapped final : public grpc::ServerCredentials {
 public:
  explicit Wrapped(grpc_server_credentials* credentials)
      : credentials_(credentials, grpc_server_credentials_release) {}

  void SetAuthMetadataProcessor(const std::shared_ptr<grpc::AuthMetadataProcessor>&) override {}

 private:
  int AddPortToServer(const std::string& address, grpc_server* server) override {
    return grpc_server_add_http2_port(server, address.c_str(), credentials_.get());
  }

  std::unique_ptr<grpc_server_credentials, void (*)(grpc_server_credentials*)> credentials_;
};

}  // namespace

std::shared_ptr<const Secrets> Credentials::secrets() const {
  const std::lock_guard lock(mutex_);
  return secrets_;
}

bool Credentials::Replace(Secrets secrets) {
  const std::lock_guard lock(mutex_);
  if (secrets == *secrets_) return false;
  secrets_ = std::make_shared<const Secrets>(std::move(secrets));
  return true;
}

std::shared_ptr<grpc::ServerCredentials> Credentials::ForGrpc() {
  if (secrets()->key_pem.empty()) return grpc::InsecureServerCredentials();
  const auto clients = secrets()->client_ca_pem.empty()
                           ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                           : GRPC_SSL_REQUEST_AND_REQUIRE_CLIENT_CERTIFICATE_AND_VERIFY;
  return std::make_shared<Wrapped>(grpc_ssl_server_credentials_create_with_options(
      grpc_ssl_server_credentials_create_options_using_config_fetcher(clients, Fetch, this)));
}

grpc_ssl_certificate_config_reload_status Credentials::Fetch(
    void* self, grpc_ssl_server_certificate_config** config) {
  auto& credentials = *static_cast<Credentials*>(self);
  const std::lock_guard lock(credentials.mutex_);
  if (std::exchange(credentials.fetched_, credentials.secrets_) == credentials.secrets_)
    return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_UNCHANGED;
  const Secrets& secrets = *credentials.secrets_;
  const grpc_ssl_pem_key_cert_pair pair = {secrets.key_pem.c_str(),
                                           secrets.certificate_pem.c_str()};
  // gRPC insists on an authority even where it asks no client for a certificate.
  const std::string& authority =
      secrets.client_ca_pem.empty() ? secrets.certificate_pem : secrets.client_ca_pem;
  *config = grpc_ssl_server_certificate_config_create(authority.c_str(), &pair, 1);
  return GRPC_SSL_CERTIFICATE_CONFIG_RELOAD_NEW;
}

}  // namespace litefit::server
