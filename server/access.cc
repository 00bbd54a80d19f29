#include "server/access.h"

#include <openssl/crypto.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "proto/wire.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

absl::StatusOr<std::string> ReadSmallFile(const std::string& path) {
  std::string bytes(1 << 20, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  if (file.good()) return BadInput(Quoted(path), " is too large for a key or a token");
  if (!file.eof()) {
    return BadInput("cannot read ", Quoted(path), ": ", std::generic_category().message(errno));
  }
  return bytes.substr(0, file.gcount());
}

// Empty if no file is named.
absl::StatusOr<std::string> ReadPem(const std::string& path, absl::string_view kind) {
  if (path.empty()) return "";
  ASSIGN_OR_RETURN(std::string pem, ReadSmallFile(path));
  if (!absl::StrContains(pem, absl::StrCat(kind, "-----"))) {
    return BadInput(Quoted(path), " holds no ", absl::AsciiStrToLower(kind), " in PEM form");
  }
  return pem;
}

// Empty if no file is named.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  constexpr size_t kShortestToken = 8;
  if (path.empty()) return std::vector<std::string>();
  ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  std::vector<std::string> tokens = wire::Tokens(text);
  for (const std::string& token : tokens) {
    if (!std::ranges::all_of(token, absl::ascii_isgraph))
      return BadInput("each line of ", Quoted(path), " must be one word of printable ASCII");
    if (token.size() < kShortestToken) {
      return BadInput("a token in ", Quoted(path), " is too short to be a secret: it needs ",
                      kShortestToken, " characters, and `openssl rand -hex 20` makes a good one");
    }
  }
  if (tokens.empty())
    return BadInput(Quoted(path), " holds no token; a line that starts with # is a comment");
  return tokens;
}

// A renewal may be caught with one file written and the other not.
bool BelongTogether(const std::string& certificate_pem, const std::string& key_pem) {
  const auto reader = [](const std::string& pem) {
    return std::unique_ptr<BIO, int (*)(BIO*)>(
        BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  };
  // An empty password, so that none is asked for at the terminal.
  char password[] = "";
  const std::unique_ptr<X509, void (*)(X509*)> certificate(
      PEM_read_bio_X509(reader(certificate_pem).get(), nullptr, nullptr, password), X509_free);
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      PEM_read_bio_PrivateKey(reader(key_pem).get(), nullptr, nullptr, password), EVP_PKEY_free);
  const bool together =
      certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return together;
}

std::array<unsigned char, SHA256_DIGEST_LENGTH> Digest(absl::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest = {};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

// Digests have one length, so the time tells nothing of how much of a token was right.
bool Matches(absl::string_view offered, absl::string_view token) {
  return CRYPTO_memcmp(Digest(offered).data(), Digest(token).data(), SHA256_DIGEST_LENGTH) == 0;
}

}  // namespace

absl::StatusOr<Address> ParseAddress(absl::string_view text) {
  const size_t colon = text.rfind(':');
  Address address{std::string(text.substr(0, colon))};
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (colon == 0 || colon == absl::string_view::npos ||
      address.host.find_first_of(bracketed ? ",/ " : ":,/ ") != std::string::npos ||
      !absl::SimpleAtoi(text.substr(colon + 1), &address.port) || address.port < 0 ||
      address.port > 65535) {
    return BadInput(Quoted(text), " is not of the form HOST:PORT");
  }
  return address;
}

absl::StatusOr<Secrets> LoadSecrets(const Config& config) {
  Secrets secrets;
  ASSIGN_OR_RETURN(secrets.certificate_pem, ReadPem(config.tls_cert, "CERTIFICATE"));
  ASSIGN_OR_RETURN(secrets.key_pem, ReadPem(config.tls_key, "PRIVATE KEY"));
  ASSIGN_OR_RETURN(secrets.client_ca_pem, ReadPem(config.tls_client_ca, "CERTIFICATE"));
  ASSIGN_OR_RETURN(secrets.tokens, ReadTokens(config.token_file));
  if (secrets.certificate_pem.empty() != secrets.key_pem.empty() ||
      (secrets.key_pem.empty() && !secrets.client_ca_pem.empty())) {
    return BadInput("TLS needs both --tls-cert and --tls-key");
  }
  if (!secrets.key_pem.empty() && !BelongTogether(secrets.certificate_pem, secrets.key_pem))
    return BadInput("the TLS certificate and key do not go together, or the key has a password");

  const bool guarded = config.insecure || !secrets.key_pem.empty() || !secrets.tokens.empty();
  for (const std::string* text : {&config.listen, &config.metrics_listen, &config.health_listen}) {
    if (text->empty() && text != &config.listen) continue;
    ASSIGN_OR_RETURN(const Address address, ParseAddress(*text));
    if (!guarded && !wire::IsLoopback(address.host)) {
      return BadInput("listening on ", Quoted(*text),
                      ", beyond loopback, takes --tls-cert, --token-file or --insecure");
    }
  }
  return secrets;
}

absl::Status Authenticate(const Secrets& secrets, absl::string_view authorization) {
  if (secrets.tokens.empty()) return absl::OkStatus();
  const absl::string_view prefix = wire::kBearerPrefix;
  if (!absl::StartsWithIgnoreCase(authorization, prefix)) {
    return Refuse(Refusal::kUnauthenticated, "the server needs a bearer token");
  }
  bool known = false;
  for (const std::string& token : secrets.tokens) {
    known |= Matches(authorization.substr(prefix.size()), token);
  }
  return known ? absl::OkStatus() : Refuse(Refusal::kUnauthenticated, "the token is wrong");
}

}  // namespace litefit::server
