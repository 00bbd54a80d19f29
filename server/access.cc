#include "server/access.h"

#include <arpa/inet.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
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

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  std::vector<std::string> tokens;
  if (path.empty()) return tokens;
  ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  for (absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    tokens.emplace_back(absl::StripAsciiWhitespace(line));
    if (!std::ranges::all_of(tokens.back(), absl::ascii_isgraph)) {
      return BadInput("each line of ", Quoted(path), " must be one word of printable ASCII");
    }
  }
  if (tokens.empty()) return BadInput(Quoted(path), " holds no token");
  return tokens;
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

bool IsLoopback(const Address& address) {
  const std::string& host = address.host;
  if (host.starts_with('[')) {
    in6_addr v6{};
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&v6);
  }
  in_addr v4{};
  return host == "localhost" ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET);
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

  const bool guarded = config.insecure || !secrets.key_pem.empty() || !secrets.tokens.empty();
  for (const std::string* text : {&config.listen, &config.metrics_listen, &config.health_listen}) {
    if (text->empty() && text != &config.listen) continue;
    ASSIGN_OR_RETURN(const Address address, ParseAddress(*text));
    if (!guarded && !IsLoopback(address)) {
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
