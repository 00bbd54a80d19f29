#include <malloc.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "proto/wire.h"
#include "server/access.h"
#include "server/log.h"
#include "server/server.h"

namespace litefit::server {
namespace {

// Blocks SIGTERM, SIGINT and SIGHUP, so that they arrive only through Wait(). Make it before any
// thread.
class Signals {
 public:
  Signals() {
    sigemptyset(&signals_);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals_, signal);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  // The first to arrive within `duration`, or 0.
  int Wait(absl::Duration duration) const {
    const timespec limit = absl::ToTimespec(duration);
    return std::max(sigtimedwait(&signals_, nullptr, &limit), 0);
  }

  // Whether one that asks for a stop arrived within `duration`.
  bool WaitForStop(absl::Duration duration) const {
    const absl::Time deadline = absl::Now() + duration;
    int signal = SIGHUP;
    while (signal == SIGHUP) signal = Wait(std::max(deadline - absl::Now(), absl::ZeroDuration()));
    return signal != 0;
  }

 private:
  sigset_t signals_{};
};

// The budget bounds the process only if what one call frees is given back or used by the next.
// glibc would keep it in an arena per thread, and raise these thresholds as it goes.
void TuneAllocator() {
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  mallopt(M_ARENA_MAX, 4);
}

void LogStart(const Config& config, const Server::Ports& ports) {
  Fields event = Event("info", "listening").Add("version", LITEFIT_VERSION);
  const auto add = [&](const char* key, const std::string& address, int port) {
    if (port != 0) event.Add(key, address.substr(0, address.rfind(':') + 1) + std::to_string(port));
  };
  add("listen", config.listen, ports.grpc);
  add("metrics_listen", config.metrics_listen, ports.metrics);
  add("health_listen", config.health_listen, ports.health);
  Log(event.Add("memory_budget", config.limits.memory_budget));
  if (config.tls_key.empty() && !wire::IsLoopback(ParseAddress(config.listen)->host)) {
    Log(Event("warning", "insecure").Add("message", "serving beyond loopback without TLS"));
  }
}

// Until it is told to stop. Renewed secrets are picked up within a second, and SIGHUP has the
// outcome logged whatever it is.
void Attend(const Signals& signals, Server& server) {
  absl::Status last;
  for (int signal = 0; signal == 0 || signal == SIGHUP; signal = signals.Wait(absl::Seconds(1))) {
    const absl::StatusOr<bool> changed = server.Reload();
    if (changed.ok() && (*changed || signal == SIGHUP)) Log(Event("info", "reloaded"));
    if (!changed.ok() && (changed.status() != last || signal == SIGHUP))
      Log(Event("error", "cannot_reload").Add("error", changed.status().message()));
    last = changed.status();
    malloc_trim(0);
  }
}

// A second signal cuts it short.
void Drain(const Config& config, const Signals& signals, Server& server) {
  server.FailHealth();
  Log(Event("info", "draining").Add("open_calls", server.open_calls()));
  if (signals.WaitForStop(config.drain_delay)) return;
  server.RefuseNewCalls();
  const absl::Time deadline = absl::Now() + config.drain_timeout;
  while (server.open_calls() > 0 && absl::Now() < deadline) {
    if (signals.WaitForStop(absl::Milliseconds(20))) return;
  }
}

int Main(const Config& config) {
  const Signals signals;
  std::signal(SIGPIPE, SIG_IGN);
  TuneAllocator();
  // Debian's Abseil searches a graph for cycles whenever gRPC takes a lock.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  CaptureGrpcLog();
  absl::StatusOr<std::unique_ptr<Server>> server = Server::Start(config);
  if (!server.ok()) {
    Log(Event("error", "cannot_start").Add("error", server.status().message()));
    return absl::IsInvalidArgument(server.status()) ? 2 : 1;
  }
  LogStart(config, (*server)->ports());
  Attend(signals, **server);
  Drain(config, signals, **server);
  (*server)->Stop();
  Log(Event("info", "stopped"));
  // The metrics listener would take two more seconds to notice that it should end.
  std::quick_exit(0);
}

}  // namespace
}  // namespace litefit::server

int main(int argc, char** argv) {
  const auto parsed = litefit::server::ParseFlags(argc, argv);
  if (const int* code = std::get_if<int>(&parsed)) return *code;
  return litefit::server::Main(std::get<litefit::server::Config>(parsed));
}
