// The transport baselines. Each forks its own echo server, on loopback.
//
//   litefit-echo tcp FILE OUT       sends FILE over plain TCP, and writes what comes back to OUT
//   litefit-echo grpc FILE SERVER   rewrites FILE through the litefit SERVER, in turns with a bare
//                                   gRPC echo of it, and prints the seconds that they take as JSON

#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <iostream>
#include <limits>
#include <thread>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "client/posix.h"
#include "grpcpp/grpcpp.h"
#include "litefit/client.h"
#include "litefit/v1/service.grpc.pb.h"

namespace litefit {
namespace {

void Require(bool condition, const char* what) {
  if (condition) return;
  std::cerr << "litefit-echo: " << what << " failed\n";
  std::quick_exit(1);
}

void Copy(int from, int to) {
  Require(client::CopyAll(from, to, std::numeric_limits<int64_t>::max()) >= 0, "a copy");
}

void EchoOverTcp(const char* file, const char* out) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* name = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  Require(listener >= 0 && bind(listener, name, length) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, name, &length) == 0,
          "listening");
  if (fork() == 0) {
    const int peer = accept(listener, nullptr, nullptr);
    Copy(peer, peer);
    std::quick_exit(0);
  }
  const int server = socket(AF_INET, SOCK_STREAM, 0);
  Require(server >= 0 && connect(server, name, length) == 0, "connecting");
  const std::jthread sender([&] {
    Copy(open(file, O_RDONLY), server);
    shutdown(server, SHUT_WR);
  });
  Copy(server, creat(out, 0600));
  // The child's CPU time then counts as this process's.
  wait(nullptr);
}

class EchoService final : public v1::LitefitService::Service {
  grpc::Status Rewrite(
      grpc::ServerContext* /*context*/,
      grpc::ServerReaderWriter<v1::CallResponse, v1::CallRequest>* stream) override {
    v1::CallRequest request;
    v1::CallResponse response;
    stream->Read(&request);
    response.set_chunk(std::move(*request.mutable_chunk()));
    stream->WriteLast(response, {});
    return grpc::Status::OK;
  }
};

// Returns the process and its port. It ends with this one.
std::pair<pid_t, int> ForkGrpcEcho() {
  int port = 0;
  int ends[2];
  Require(pipe(ends) == 0, "a pipe");
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    EchoService service;
    const auto server =
        grpc::ServerBuilder()
            .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
            .RegisterService(&service)
            .BuildAndStart();
    Require(write(ends[1], &port, sizeof(port)) > 0 && server != nullptr, "the echo server");
    server->Wait();
  }
  Require(read(ends[0], &port, sizeof(port)) > 0, "reading the port");
  return {child, port};
}

void EchoOnce(v1::LitefitService::Stub& stub, const v1::CallRequest& request) {
  grpc::ClientContext context;
  context.set_initial_metadata_corked(true);
  const auto stream = stub.Rewrite(&context);
  stream->WriteLast(request, {});
  v1::CallResponse response;
  Require(stream->Read(&response) && stream->Finish().ok() &&
              response.chunk().size() == request.chunk().size(),
          "an echo");
}

// 0 is this process.
double CpuSeconds(pid_t process) {
  clockid_t clock{};
  timespec time{};
  Require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &time) == 0, "a clock");
  return absl::ToDoubleSeconds(absl::DurationFromTimespec(time));
}

class Stopwatch {
 public:
  void Time(const std::function<void()>& call) {
    const absl::Time start = absl::Now();
    cpu_ -= CpuSeconds(0);
    call();
    cpu_ += CpuSeconds(0);
    walls_.push_back(absl::ToDoubleSeconds(absl::Now() - start));
  }

  // The mean CPU time and the median wall time of one call.
  std::string Json(double more_cpu) {
    std::ranges::sort(walls_);
    return absl::StrCat(R"({"cpu": )", (cpu_ + more_cpu) / walls_.size(), R"(, "wall": )",
                        walls_[walls_.size() / 2], "}");
  }

 private:
  double cpu_ = 0;
  std::vector<double> walls_;
};

void CompareWithGrpcEcho(const char* file, const char* server) {
  constexpr int kCalls = 1000;
  // Before any use of gRPC, whose threads would not survive the fork.
  const auto [echo_server, port] = ForkGrpcEcho();
  v1::LitefitService::Stub stub(
      grpc::CreateChannel(absl::StrCat("127.0.0.1:", port), grpc::InsecureChannelCredentials()));
  const auto model = client::InputFile::Open(file);
  const auto client = client::Client::Create({.servers = {server}});
  v1::CallRequest request;
  Require(model.ok() && client.ok() && model->Read(0, model->size(), *request.mutable_chunk()).ok(),
          "setting up");

  client::StringSink result;
  Stopwatch rewrites;
  Stopwatch echoes;
  const double echo_server_start = CpuSeconds(echo_server);
  for (int call = 0; call < kCalls; ++call) {
    rewrites.Time([&] { Require(client->Rewrite(*model, {}, result).ok(), "a rewrite"); });
    echoes.Time([&] { EchoOnce(stub, request); });
  }
  // The litefit server's CPU time is for the caller to add.
  std::cout << "[" << rewrites.Json(0) << ", "
            << echoes.Json(CpuSeconds(echo_server) - echo_server_start) << "]\n";
}

}  // namespace
}  // namespace litefit

int main(int argc, char** argv) {
  const std::string mode = argc == 4 ? argv[1] : "";
  litefit::Require(mode == "tcp" || mode == "grpc", "reading the arguments");
  (mode == "tcp" ? litefit::EchoOverTcp : litefit::CompareWithGrpcEcho)(argv[2], argv[3]);
}
