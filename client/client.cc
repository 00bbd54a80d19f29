#include "litefit/client.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <random>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "client/exchange.h"
#include "client/retry.h"
#include "core/base/status.h"
#include "google/protobuf/empty.pb.h"
#include "google/protobuf/wrappers.pb.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/generic/generic_stub.h"
#include "litefit/v1/service.grpc.pb.h"
#include "proto/wire.h"

namespace litefit::client {
namespace {

using Channel = std::shared_ptr<grpc::Channel>;
using Stub = v1::LitefitService::Stub;
using GrpcStream = grpc::ClientReaderWriter<v1::CallRequest, v1::CallResponse>;
using StreamingMethod = std::unique_ptr<GrpcStream> (Stub::*)(grpc::ClientContext*);

absl::Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

// One try at one replica.
struct Attempt {
  // Reads the trailers of a call that has ended.
  absl::Status End(const grpc::Status& status) {
    const auto& trailers = context.GetServerTrailingMetadata();
    answered = trailers.count(wire::kRequestIdKey) > 0;
    int64_t milliseconds = 0;
    if (const auto hint = trailers.find(wire::kRetryAfterKey);
        hint != trailers.end() &&
        absl::SimpleAtoi({hint->second.data(), hint->second.size()}, &milliseconds)) {
      retry_after = absl::Milliseconds(milliseconds);
    }
    ended = true;
    return FromGrpc(status);
  }

  int number = 0;
  Channel channel;
  grpc::ClientContext context;
  bool ended = false;
  bool answered = false;
  absl::Duration retry_after;
};

class AttemptStream final : public Stream {
 public:
  AttemptStream(Attempt& attempt, StreamingMethod method) : attempt_(attempt) {
    // The metadata travels with the header.
    attempt.context.set_initial_metadata_corked(true);
    stream_ = (Stub(attempt.channel).*method)(&attempt.context);
  }

  ~AttemptStream() override {
    if (attempt_.ended) return;
    attempt_.context.TryCancel();
    stream_->Finish();
  }

  bool Write(const v1::CallRequest& request, bool last) override {
    return stream_->Write(request,
                          last ? grpc::WriteOptions().set_last_message() : grpc::WriteOptions());
  }
  bool Read(v1::CallResponse& response) override { return stream_->Read(&response); }
  absl::Status Finish() override { return attempt_.End(stream_->Finish()); }

 private:
  Attempt& attempt_;
  std::unique_ptr<GrpcStream> stream_;
};

bool UsesTls(const Config& config) {
  return config.tls || !config.tls_ca_pem.empty() || !config.tls_key_pem.empty();
}

Channel Connect(const Config& config, const std::string& server) {
  grpc::ChannelArguments arguments;
  arguments.SetLoadBalancingPolicyName("round_robin");
  // A new channel must make a new connection, and not inherit the back-off of a failed one.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // gRPC's own retries would keep the upload in memory.
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // Despite its name, the time allowed for connecting.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5'000);
  // Pings notice a server that vanished without closing the connection.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetUserAgentPrefix("litefit/" LITEFIT_VERSION);
  // A proxy's loopback is not ours.
  if (wire::IsLoopback(server.substr(0, server.rfind(':'))))
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  return grpc::CreateCustomChannel(
      server,
      UsesTls(config) ? grpc::SslCredentials(
                            {config.tls_ca_pem, config.tls_key_pem, config.tls_certificate_pem})
                      : grpc::InsecureChannelCredentials(),
      arguments);
}

absl::Status Check(const Config& config) {
  if (config.servers.empty()) return BadInput("no server is named");
  for (const std::string& server : config.servers) {
    const size_t colon = server.rfind(':');
    int port = 0;
    if (colon == 0 || colon == std::string::npos || server.starts_with("http://") ||
        server.starts_with("https://") || !absl::SimpleAtoi(server.substr(colon + 1), &port) ||
        port < 1 || port > 65535) {
      return BadInput("the server '", server, "' is not of the form HOST:PORT");
    }
  }
  if (config.tls_certificate_pem.empty() != config.tls_key_pem.empty()) {
    return BadInput("a client certificate and its key must be given together");
  }
  for (const std::string* pem :
       {&config.tls_ca_pem, &config.tls_certificate_pem, &config.tls_key_pem}) {
    if (!pem->empty() && pem->find("-----BEGIN ") == std::string::npos) {
      return BadInput("a TLS certificate or key is not in PEM form");
    }
  }
  if (!std::ranges::all_of(config.token, absl::ascii_isgraph)) {
    return BadInput("the token must be one word of printable ASCII");
  }
  return absl::OkStatus();
}

// grpc.health.v1 by its wire form, so that a program with its own copy of those messages can still
// link this library: the request may be empty, and the response is one enum.
absl::Status AskHealth(Attempt& attempt) {
  using google::protobuf::Empty;
  using google::protobuf::Int32Value;
  constexpr int kServing = 1;
  grpc::CompletionQueue queue;
  Int32Value health;
  grpc::Status status;
  const auto call =
      grpc::TemplatedGenericStub<Empty, Int32Value>(attempt.channel)
          .PrepareUnaryCall(&attempt.context, "/grpc.health.v1.Health/Check", Empty(), &queue);
  call->StartCall();
  call->Finish(&health, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  queue.Shutdown();
  while (queue.Next(&tag, &ok)) {
  }
  RETURN_IF_ERROR(FromGrpc(status));
  return health.value() == kServing ? absl::OkStatus() : absl::UnavailableError("not serving");
}

}  // namespace

class Client::Replicas {
 public:
  // Short-lived clients must not all begin with the first replica.
  explicit Replicas(Config config)
      : config_(std::move(config)),
        channels_(config_.servers.size()),
        next_(std::random_device()()) {}

  absl::StatusOr<v1::Report> Run(StreamingMethod method, const Call& call) {
    v1::Report report;
    RETURN_IF_ERROR(Retry(call.progress, [&](Attempt& attempt) -> absl::Status {
      AttemptStream stream(attempt, method);
      // A proxy garbles a refusal that crosses the upload, so a retry waits for the go-ahead.
      ASSIGN_OR_RETURN(report, Exchange(call, /*eager=*/attempt.number == 0, stream));
      return absl::OkStatus();
    }));
    return report;
  }

  absl::Status Retry(const ProgressCallback& progress,
                     absl::FunctionRef<absl::Status(Attempt&)> run) {
    const absl::Time deadline = absl::Now() + config_.timeout;
    const std::string request_id = wire::NewRequestId();
    const int count = static_cast<int>(channels_.size());
    const size_t first = next_++;
    for (int number = 0;; ++number) {
      const size_t replica = (first + number) % count;
      Attempt attempt{.number = number, .channel = ChannelTo(replica)};
      Prepare(attempt.context, deadline, request_id);
      absl::Status status = run(attempt);
      if (status.ok() || (absl::IsInvalidArgument(status) && !attempt.ended)) return status;
      if (IsTransient(status, attempt.answered)) {
        Forget(replica, attempt.channel);
        const absl::Duration pause = Pause(attempt);
        if (number < config_.retries && absl::Now() + pause < deadline) {
          if (progress) progress({.phase = "retry"});
          absl::SleepFor(pause);
          continue;
        }
      }
      return {status.code(),
              absl::StrCat(status.message(), " (server ", config_.servers[replica],
                           number == 0 ? "" : absl::StrCat(", attempt ", number + 1), ", request ",
                           request_id, ")", UsualCauses(attempt, status))};
    }
  }

  absl::Status CheckHealth() {
    const absl::Time deadline = absl::Now() + config_.timeout;
    for (size_t replica = 0; replica < channels_.size(); ++replica) {
      Attempt attempt{.channel = ChannelTo(replica)};
      Prepare(attempt.context, deadline, wire::NewRequestId());
      if (absl::Status status = AskHealth(attempt); !status.ok()) {
        Forget(replica, attempt.channel);
        return {status.code(), absl::StrCat(config_.servers[replica], ": ", status.message(),
                                            UsualCauses(attempt, status))};
      }
    }
    return absl::OkStatus();
  }

 private:
  // gRPC does not always tell why it made no connection.
  absl::string_view UsualCauses(const Attempt& failed, const absl::Status& status) const {
    if (failed.answered || !absl::IsUnavailable(status)) return "";
    return UsesTls(config_)
               ? ". If the server is up, the usual causes are a port without TLS, a certificate "
                 "that "
                 "has expired or is for another name, and an authority that one side does not trust"
               : ". If the server is up, it may want TLS: give --tls or --tls-ca";
  }

  void Prepare(grpc::ClientContext& context, absl::Time deadline,
               const std::string& request_id) const {
    if (deadline != absl::InfiniteFuture()) context.set_deadline(absl::ToChronoTime(deadline));
    context.AddMetadata(wire::kRequestIdKey, request_id);
    if (!config_.token.empty()) {
      context.AddMetadata(wire::kAuthorizationKey, wire::kBearerPrefix + config_.token);
    }
  }

  absl::Duration Pause(const Attempt& failed) const {
    std::random_device device;
    return Backoff(std::max(config_.first_backoff, failed.retry_after), failed.number,
                   std::uniform_real_distribution()(device));
  }

  Channel ChannelTo(size_t replica) {
    const std::lock_guard lock(mutex_);
    if (!channels_[replica]) channels_[replica] = Connect(config_, config_.servers[replica]);
    return channels_[replica];
  }

  // The next attempt then looks the name up afresh, and a balancer gets a new connection to place.
  void Forget(size_t replica, const Channel& failed) {
    const std::lock_guard lock(mutex_);
    if (channels_[replica] == failed) channels_[replica] = nullptr;
  }

  const Config config_;
  std::mutex mutex_;
  std::vector<Channel> channels_;
  std::atomic<size_t> next_;
};

Client::Client(std::unique_ptr<Replicas> replicas) : replicas_(std::move(replicas)) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

absl::StatusOr<Client> Client::Create(Config config) {
  RETURN_IF_ERROR(Check(config));
  // Never undone: gRPC's shutdown with its last channel can stall for ten seconds.
  static std::once_flag once;
  std::call_once(once, grpc_init);
  return Client(std::make_unique<Replicas>(std::move(config)));
}

absl::StatusOr<v1::Report> Client::Analyze(const InputFile& model, const v1::Options& options,
                                           const ProgressCallback& progress) const {
  Call call{.files = {&model}, .progress = progress};
  *call.header.mutable_options() = options;
  return replicas_->Run(&Stub::Analyze, call);
}

absl::StatusOr<v1::Report> Client::Rewrite(const InputFile& model, const v1::Options& options,
                                           Sink& result, const ProgressCallback& progress) const {
  if (options.each_target()) return BadInput("each_target takes RewriteForEach");
  Call call{.files = {&model}, .result = &result, .progress = progress};
  *call.header.mutable_options() = options;
  return replicas_->Run(&Stub::Rewrite, call);
}

absl::StatusOr<v1::Report> Client::RewriteForEach(const InputFile& model,
                                                  const v1::Options& options,
                                                  const SinkForTarget& results,
                                                  const ProgressCallback& progress) const {
  Call call{.files = {&model}, .results = results, .progress = progress};
  (*call.header.mutable_options() = options).set_each_target(true);
  return replicas_->Run(&Stub::Rewrite, call);
}

absl::StatusOr<v1::Report> Client::Freeze(const std::vector<InputFile>& files,
                                          const v1::FreezeOptions& options, Sink& result,
                                          const ProgressCallback& progress) const {
  Call call{.result = &result, .progress = progress};
  for (const InputFile& file : files) call.files.push_back(&file);
  *call.header.mutable_freeze_options() = options;
  return replicas_->Run(&Stub::Freeze, call);
}

absl::StatusOr<v1::GetCapabilitiesResponse> Client::GetCapabilities() const {
  v1::GetCapabilitiesResponse response;
  RETURN_IF_ERROR(replicas_->Retry({}, [&](Attempt& attempt) {
    return attempt.End(Stub(attempt.channel).GetCapabilities(&attempt.context, {}, &response));
  }));
  return response;
}

absl::Status Client::CheckHealth() const { return replicas_->CheckHealth(); }

}  // namespace litefit::client
