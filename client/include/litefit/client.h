#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "litefit/files.h"
#include "litefit/v1/service.pb.h"

namespace litefit::client {

struct Config {
  // HOST:PORT of each replica. Calls and retries take them in turn, and so they do the addresses
  // of one host name.
  std::vector<std::string> servers;

  // Implied by any of the three below.
  bool tls = false;
  // Certificates that vouch for the server. Empty means the system's.
  std::string tls_ca_pem;
  // Both or neither: the client's own, for mutual TLS.
  std::string tls_certificate_pem;
  std::string tls_key_pem;

  // Sent as a bearer token, unless empty.
  std::string token;

  // For one call, with all its retries.
  absl::Duration timeout = absl::InfiniteDuration();
  // How often a call is repeated when the server is busy, draining or lost, or bytes were damaged.
  int retries = 6;
  // The pause before the first retry. It doubles each time, and is jittered.
  absl::Duration first_backoff = absl::Milliseconds(100);
};

struct Progress {
  // "upload", "download", "retry", or a phase of v1::Progress.
  absl::string_view phase;
  // Both 0 in a phase that moves no bytes.
  int64_t done_bytes = 0;
  int64_t total_bytes = 0;
};

// Runs on the calling thread.
using ProgressCallback = std::function<void(const Progress&)>;

// Gives the sink for one target's result, which must last until the call returns. After a retry it
// is asked again. A name holds only lower-case letters, digits, "-", "@" and single dots.
using SinkForTarget = std::function<absl::StatusOr<Sink*>(const std::string& target)>;

// Calls litefit servers. Thread-safe. INVALID_ARGUMENT means that the model, the options or a local
// file is at fault; litefit/v1/service.proto lists the other codes. The message of an error that a
// server may have logged ends with the request id.
class Client {
 public:
  // Checks `config`. Connects only when a call is made.
  static absl::StatusOr<Client> Create(Config config);

  Client(Client&&) noexcept;
  Client& operator=(Client&&) noexcept;
  ~Client();

  absl::StatusOr<v1::Report> Analyze(const InputFile& model, const v1::Options& options,
                                     const ProgressCallback& progress = {}) const;

  // Weights that no rewrite reads are not uploaded, and those that do not change are not downloaded
  // but copied from `model`. On success, `result` matches the server's checksum, and `model` has
  // not been written to.
  absl::StatusOr<v1::Report> Rewrite(const InputFile& model, const v1::Options& options,
                                     Sink& result, const ProgressCallback& progress = {}) const;

  // The same with one result for each target, as Options.each_target asks. UNIMPLEMENTED if the
  // server is too old for that.
  absl::StatusOr<v1::Report> RewriteForEach(const InputFile& model, const v1::Options& options,
                                            const SinkForTarget& results,
                                            const ProgressCallback& progress = {}) const;

  // `files` are as OpenSavedModel gives them. The values of variables are not downloaded either.
  absl::StatusOr<v1::Report> Freeze(const std::vector<InputFile>& files,
                                    const v1::FreezeOptions& options, Sink& result,
                                    const ProgressCallback& progress = {}) const;

  absl::StatusOr<v1::GetCapabilitiesResponse> GetCapabilities() const;

  // OK if every one of Config::servers says that it is serving. Never retries.
  absl::Status CheckHealth() const;

 private:
  class Replicas;

  explicit Client(std::unique_ptr<Replicas> replicas);

  std::unique_ptr<Replicas> replicas_;
};

}  // namespace litefit::client
