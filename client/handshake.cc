#include "client/handshake.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <csignal>
#include <memory>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace litefit::client {
namespace {

constexpr int kPatienceSeconds = 2;

template <auto kFree>
struct Freer {
  void operator()(auto* object) const { kFree(object); }
};

template <typename T, auto kFree>
using Owned = std::unique_ptr<T, Freer<kFree>>;

Owned<BIO, BIO_free> Reader(const std::string& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

// False if the client's own certificate and key do not go together.
bool Configure(const Config& config, SSL_CTX* context) {
  if (config.tls_ca_pem.empty()) SSL_CTX_set_default_verify_paths(context);
  const auto authorities = Reader(config.tls_ca_pem);
  while (const Owned<X509, X509_free> one{
      PEM_read_bio_X509(authorities.get(), nullptr, nullptr, nullptr)})
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), one.get());
  if (config.tls_key_pem.empty()) return true;
  const auto chain = Reader(config.tls_certificate_pem);
  const Owned<X509, X509_free> own(PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr));
  // An empty password, so that none is asked for at the terminal.
  char password[] = "";
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(Reader(config.tls_key_pem).get(), nullptr, nullptr, password));
  while (
      const Owned<X509, X509_free> one{PEM_read_bio_X509(chain.get(), nullptr, nullptr, nullptr)})
    SSL_CTX_add1_chain_cert(context, one.get());
  return own && key && SSL_CTX_use_cert_and_key(context, own.get(), key.get(), nullptr, 1) == 1;
}

// Null if it cannot be had.
Owned<BIO, BIO_free> Connect(const std::string& server) {
  Owned<BIO, BIO_free> connection(BIO_new_connect(server.c_str()));
  int fd = -1;
  if (!connection || BIO_do_connect_retry(connection.get(), kPatienceSeconds, -1) != 1 ||
      BIO_get_fd(connection.get(), &fd) < 0)
    return nullptr;
  const timeval patience = {.tv_sec = kPatienceSeconds};
  BIO_socket_nbio(fd, 0);
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(fd, SOL_SOCKET, option, &patience, sizeof patience);
  return connection;
}

std::string AboutTheServer(long verdict, const std::string& host) {  // NOLINT(google-runtime-int)
  switch (verdict) {
    case X509_V_OK:
      return "";
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return "the server's certificate has expired";
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return "the server's certificate is not valid yet; check both clocks";
    case X509_V_ERR_HOSTNAME_MISMATCH:
    case X509_V_ERR_IP_ADDRESS_MISMATCH:
      return absl::StrCat("the server's certificate is not for the name '", host, "'");
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
      return "the server's certificate is from an unknown authority; name that with --tls-ca";
    default:
      return absl::StrCat("the server's certificate is refused: ",
                          X509_verify_cert_error_string(verdict));
  }
}

// gRPC hangs up on a client that it refuses, often before its alert has gone out.
std::string AboutTheClient(const Config& config, const SSL* session) {
  if (config.tls_key_pem.empty())
    return "the server wants a client certificate; give --tls-cert and --tls-key";
  if (X509_cmp_current_time(X509_get0_notAfter(SSL_get_certificate(session))) < 0)
    return "the client's certificate has expired";
  return "the server does not trust the authority of the client's certificate";
}

}  // namespace

bool MayBeHandshake(const absl::Status& status) {
  const auto says = [&](absl::string_view words) {
    return absl::StrContains(status.message(), words);
  };
  // The last is how gRPC takes a key of the client's that it cannot use.
  return (says("last error:") && (says("andshake") || says("Peer name") || says("Socket closed") ||
                                  says("reset by peer") || says("Broken pipe"))) ||
         says("empty address list");
}

std::string ExplainHandshake(const Config& config, const std::string& server) {
  // OpenSSL writes to the socket plainly, and the server may have hung up.
  sigset_t pipe_only;
  sigset_t before;
  sigemptyset(&pipe_only);
  sigaddset(&pipe_only, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_only, &before);
  const absl::Cleanup restore = [&] {
    const timespec at_once = {};
    sigtimedwait(&pipe_only, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    ERR_clear_error();
  };

  const Owned<SSL_CTX, SSL_CTX_free> context(SSL_CTX_new(TLS_client_method()));
  if (!context) return "";
  if (!Configure(config, context.get()))
    return "the client's certificate and key do not go together";
  Owned<BIO, BIO_free> connection = Connect(server);
  const Owned<SSL, SSL_free> session(SSL_new(context.get()));
  if (!connection || !session) return "";
  BIO* const both_ways = connection.release();
  SSL_set_bio(session.get(), both_ways, both_ways);

  const std::string host(
      absl::StripSuffix(absl::StripPrefix(server.substr(0, server.rfind(':')), "["), "]"));
  SSL_set1_host(session.get(), host.c_str());
  SSL_set_tlsext_host_name(session.get(), host.c_str());
  constexpr unsigned char kHttp2[] = {2, 'h', '2'};
  SSL_set_alpn_protos(session.get(), kHttp2, sizeof kHttp2);
  bool wants_certificate = false;
  SSL_set_cert_cb(
      session.get(),
      [](SSL*, void* wants) { return static_cast<int>(*static_cast<bool*>(wants) = true); },
      &wants_certificate);

  ERR_clear_error();
  const bool shook = SSL_connect(session.get()) == 1;
  if (SSL_get0_peer_certificate(session.get()) == nullptr) {
    const bool is_plain = ERR_GET_REASON(ERR_peek_error()) == SSL_R_WRONG_VERSION_NUMBER;
    return is_plain && UsesTls(config) ? "the server does not speak TLS on this port" : "";
  }
  if (!UsesTls(config)) return "the server speaks TLS on this port; give --tls or --tls-ca";
  if (std::string fault = AboutTheServer(SSL_get_verify_result(session.get()), host);
      !fault.empty())
    return fault;
  // A server that takes the client goes on to send its settings.
  char byte = 0;
  const bool is_taken = shook && SSL_read(session.get(), &byte, 1) == 1;
  return wants_certificate && !is_taken ? AboutTheClient(config, session.get()) : "";
}

}  // namespace litefit::client
