#include "server/server.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "core/base/status.h"
#include "core/base/text.h"
#include "grpc/support/log.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "litefit/v1/service.grpc.pb.h"
#include "proto/wire.h"
#include "server/access.h"
#include "server/call.h"
#include "server/credentials.h"
#include "server/grpc_stream.h"
#include "server/listener.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

// Calls that have sent no header yet are neither queued nor running, but each has a thread.
constexpr int kMaxCallsWithoutHeader = 256;
// Threads that wait for a call. Any more end with the call that they served.
constexpr int kMaxIdleThreads = 2;
// gRPC replaces a status whose escaped message nears 8 KB.
constexpr size_t kMaxStatusBytes = 1500;

absl::string_view Metadata(const grpc::ServerContext& context, const char* key) {
  const auto found = context.client_metadata().find(key);
  if (found == context.client_metadata().end()) return {};
  return {found->second.data(), found->second.size()};
}

std::string RequestId(const grpc::ServerContext& context) {
  const absl::string_view id = Metadata(context, wire::kRequestIdKey);
  const bool plain = std::ranges::all_of(
      id, [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.'; });
  return plain && !id.empty() && id.size() <= 64 ? std::string(id) : wire::NewRequestId();
}

// The one place where an error becomes gRPC's.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()),
          Printable(status.message().substr(0, kMaxStatusBytes)) +
              (status.message().size() > kMaxStatusBytes ? "..." : "")};
}

void Tune(const Config& config, grpc::ServerBuilder& builder) {
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  const auto milliseconds = [](absl::Duration time) {
    return static_cast<int>(std::min<int64_t>(absl::ToInt64Milliseconds(time), INT32_MAX));
  };
  // A connection that says nothing must not keep its descriptor for long.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  // So that a balancer can place the client anew. Its open calls go on.
  if (const int age = milliseconds(config.max_connection_age); age > 0)
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_AGE_MS, age);
  // A fixed window bounds what a queued call can make the server hold by sending early.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
  // Clients may ping, and a client that vanished while queued is noticed.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 300'000);
}

std::vector<std::string> MethodNames() {
  std::vector<std::string> names = {kGetCapabilities};
  for (const Method& method : StreamingMethods()) names.emplace_back(method.name);
  return names;
}

int MethodIndex(const Method& method) {
  return v1::CallRequest::descriptor()->file()->service(0)->FindMethodByName(method.name)->index();
}

// A slow call gives way to quick ones. A thread cannot take that back, so it ends with the call.
void GiveWay() {
  constexpr int kNiceness = 19;
  setpriority(PRIO_PROCESS, gettid(), kNiceness);
}

// A gRPC server on one address.
struct Endpoint {
  absl::Status Start(const std::string& address,
                     std::shared_ptr<grpc::ServerCredentials> credentials,
                     grpc::ServerBuilder& builder) {
    ASSIGN_OR_RETURN(const Address parsed, ParseAddress(address));
    ASSIGN_OR_RETURN(listener, Listener::Bind(parsed, std::move(credentials), builder));
    port = listener->port();
    server = builder.BuildAndStart();
    if (server == nullptr) return BadInput("the TLS certificates are unusable");
    listener->Start();
    return absl::OkStatus();
  }

  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<Listener> listener;
  int port = 0;
};

// The thread that accepts a streaming call also serves it, once it has seen to it that another
// waits for the next. That spares a short call the start of a thread.
class GrpcServer final : public Server, private v1::LitefitService::Service {
 public:
  GrpcServer(Config config, Secrets secrets)
      : config_(std::move(config)),
        credentials_(std::move(secrets)),
        admission_(limits_),
        metrics_(MethodNames(), limits_, admission_) {
    for (const Method& method : StreamingMethods()) MarkMethodRaw(MethodIndex(method));
  }

  ~GrpcServer() override { GrpcServer::Stop(); }

  void Stop() override {
    if (stopping_.exchange(true)) return;
    admission_.Close();
    for (Endpoint* endpoint : {&service_, &health_}) {
      endpoint->listener.reset();
      if (endpoint->server)
        endpoint->server->Shutdown(absl::ToChronoTime(absl::Now() + absl::Seconds(1)));
    }
    if (arrivals_ == nullptr) return;
    {
      const std::lock_guard lock(mutex_);
      accepting_ = false;
    }
    arrivals_->Shutdown();
    std::unique_lock lock(mutex_);
    all_ended_.wait(lock, [this] { return idle_threads_ + open_calls_ == 0; });
    lock.unlock();
    // If no thread ever started, the queue still holds the calls that were asked for.
    while (NextArrival() != nullptr) {
    }
  }

  absl::Status Listen() {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ServerBuilder builder;
    Tune(config_, builder);
    builder.RegisterService(this);
    arrivals_ = builder.AddCompletionQueue();
    RETURN_IF_ERROR(service_.Start(config_.listen, credentials_.ForGrpc(), builder));
    service_.server->GetHealthCheckService()->SetServingStatus(
        v1::LitefitService::service_full_name(), true);
    for (const Method& method : StreamingMethods()) Expect(method);
    if (!KeepOneWaiting()) return absl::UnavailableError("cannot start a thread");

    if (!config_.health_listen.empty()) {
      grpc::ServerBuilder health;
      Tune(config_, health);
      RETURN_IF_ERROR(
          health_.Start(config_.health_listen, grpc::InsecureServerCredentials(), health));
    }
    if (!config_.metrics_listen.empty()) {
      ASSIGN_OR_RETURN(const Address address, ParseAddress(config_.metrics_listen));
      ASSIGN_OR_RETURN(metrics_port_, metrics_.Listen(address));
    }
    return absl::OkStatus();
  }

  Ports ports() const override { return {service_.port, metrics_port_, health_.port}; }

  absl::StatusOr<bool> Reload() override {
    ASSIGN_OR_RETURN(Secrets secrets, LoadSecrets(config_));
    return credentials_.Replace(std::move(secrets));
  }

  int open_calls() const override {
    const std::lock_guard lock(mutex_);
    return open_calls_;
  }

  void FailHealth() override {
    metrics_.RecordDraining();
    for (grpc::Server* server : {service_.server.get(), health_.server.get()}) {
      if (server != nullptr) server->GetHealthCheckService()->Shutdown();
    }
  }

  void RefuseNewCalls() override { admission_.Close(); }

 private:
  struct Arrival {
    const Method& method;
    GrpcStream stream;
  };

  grpc::Status GetCapabilities(grpc::ServerContext* context, const v1::GetCapabilitiesRequest*,
                               v1::GetCapabilitiesResponse* response) override {
    return Observe(kGetCapabilities, *context, [&](CallRecord&) {
      *response = DescribeServer(limits_);
      return absl::OkStatus();
    });
  }

  // What every call shares: the token, the request id, the log and the metrics.
  grpc::Status Observe(const char* method, grpc::ServerContext& context,
                       absl::FunctionRef<absl::Status(CallRecord&)> serve) {
    const absl::Time start = absl::Now();
    CallRecord record{.request_id = RequestId(context), .peer = context.peer(), .method = method};
    record.status =
        Authenticate(*credentials_.secrets(), Metadata(context, wire::kAuthorizationKey));
    if (record.status.ok()) record.status = serve(record);
    record.duration = absl::Now() - start;
    metrics_.Record(record);
    Log(CallEvent(record));

    context.AddTrailingMetadata(wire::kRequestIdKey, record.request_id);
    if (const int64_t pause = absl::ToInt64Milliseconds(RetryAfter(record.status)); pause > 0) {
      context.AddTrailingMetadata(wire::kRetryAfterKey, absl::StrCat(pause));
    }
    return ToGrpc(record.status);
  }

  // Asks gRPC for the next call of `method`. NextArrival() takes over the arrival.
  void Expect(const Method& method) {
    const std::lock_guard lock(mutex_);
    if (!accepting_) return;
    auto* arrival = new Arrival{method, {limits_.idle_timeout, stopping_}};
    GrpcStream& stream = arrival->stream;
    RequestAsyncBidiStreaming(MethodIndex(method), &stream.context(), &stream.raw(),
                              &stream.queue(), arrivals_.get(), arrival);
  }

  // Null once the server has stopped.
  std::unique_ptr<Arrival> NextArrival() {
    void* tag = nullptr;
    bool arrived = false;
    while (arrivals_->Next(&tag, &arrived)) {
      std::unique_ptr<Arrival> arrival(static_cast<Arrival*>(tag));
      if (arrived) return arrival;
    }
    return nullptr;
  }

  // Says whether some thread now waits for calls.
  bool KeepOneWaiting() {
    const std::lock_guard lock(mutex_);
    if (idle_threads_ > 0) return true;
    try {
      std::thread([this] { Accept(); }).detach();
    } catch (const std::system_error&) {
      return false;
    }
    ++idle_threads_;
    return true;
  }

  // The life of a thread. It counts in idle_threads_ or in open_calls_ until it ends.
  void Accept() {
    while (std::unique_ptr<Arrival> arrival = NextArrival()) {
      std::unique_lock lock(mutex_);
      --idle_threads_;
      const bool has_room =
          ++open_calls_ <= limits_.max_running + limits_.max_queued + kMaxCallsWithoutHeader;
      lock.unlock();
      Expect(arrival->method);
      const bool gave_way = Serve(*arrival, KeepOneWaiting() && has_room);
      arrival.reset();
      lock.lock();
      --open_calls_;
      all_ended_.notify_all();
      if (gave_way || idle_threads_ >= kMaxIdleThreads) return;
      ++idle_threads_;
    }
    const std::lock_guard lock(mutex_);
    --idle_threads_;
    all_ended_.notify_all();
  }

  // Says whether the thread has given way.
  bool Serve(Arrival& arrival, bool has_room) {
    GrpcStream& stream = arrival.stream;
    bool slow = false;
    stream.Finish(Observe(arrival.method.name, stream.context(), [&](CallRecord& record) {
      if (!has_room) return Refuse(Refusal::kQueueFull, "the server has too many open calls");
      const absl::Status status =
          ServeCall(arrival.method, limits_, admission_, stream, record, GiveWay);
      slow = record.slow;
      return stream.Conclude(status);
    }));
    return slow;
  }

  const Config config_;
  const Limits& limits_ = config_.limits;
  Credentials credentials_;
  Admission admission_;
  Metrics metrics_;
  int metrics_port_ = 0;
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;
  std::condition_variable all_ended_;
  int idle_threads_ = 0;
  int open_calls_ = 0;
  bool accepting_ = true;

  std::unique_ptr<grpc::ServerCompletionQueue> arrivals_;
  Endpoint service_;
  Endpoint health_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Config& config) {
  ASSIGN_OR_RETURN(Secrets secrets, LoadSecrets(config));
  // Never undone: gRPC's shutdown with its last server can stall for ten seconds.
  static std::once_flag once;
  std::call_once(once, grpc_init);
  auto server = std::make_unique<GrpcServer>(config, std::move(secrets));
  RETURN_IF_ERROR(server->Listen());
  return server;
}

void CaptureGrpcLog() {
  // Its errors come back as statuses too.
  google::protobuf::SetLogHandler(nullptr);
  gpr_set_log_function([](gpr_log_func_args* line) {
    Log(Event(line->severity == GPR_LOG_SEVERITY_ERROR ? "warning" : "info", "grpc")
            .Add("message", line->message));
  });
}

}  // namespace litefit::server
