#include "server/metrics.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "prometheus/counter.h"
#include "prometheus/exposer.h"
#include "prometheus/histogram.h"
#include "prometheus/registry.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

using prometheus::MetricFamily;
using prometheus::MetricType;
using Counters = prometheus::Family<prometheus::Counter>;
using Histograms = prometheus::Family<prometheus::Histogram>;
using Buckets = prometheus::Histogram::BucketBoundaries;

const Buckets kSeconds = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,
                          1,     2.5,    5,     10,   30,    60,   120, 300};
const Buckets kBytes = {0x1p14, 0x1p16, 0x1p18, 0x1p20, 0x1p22, 0x1p24,
                        0x1p26, 0x1p28, 0x1p30, 0x1p32, 0x1p34};

constexpr absl::StatusCode kUsualCodes[] = {
    absl::StatusCode::kOk,        absl::StatusCode::kInvalidArgument,
    absl::StatusCode::kDataLoss,  absl::StatusCode::kUnavailable,
    absl::StatusCode::kInternal,  absl::StatusCode::kDeadlineExceeded,
    absl::StatusCode::kCancelled, absl::StatusCode::kUnauthenticated};

MetricFamily Sample(const char* name, const char* help, double value,
                    MetricType type = MetricType::Gauge) {
  prometheus::ClientMetric metric;
  metric.gauge.value = value;
  metric.counter.value = value;
  return {name, help, type, {metric}};
}

double ResidentBytes() {
  double total_pages = 0;
  double resident_pages = 0;
  std::ifstream("/proc/self/statm") >> total_pages >> resident_pages;
  return resident_pages * getpagesize();
}

double CpuSeconds() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return absl::ToDoubleSeconds(absl::DurationFromTimeval(usage.ru_utime) +
                               absl::DurationFromTimeval(usage.ru_stime));
}

double OpenDescriptors() {
  std::error_code error;
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd", error), {});
}

// What is read at each scrape, rather than counted as it happens.
class Readings final : public prometheus::Collectable {
 public:
  Readings(const Limits& limits, const Admission& admission)
      : limits_(limits), admission_(admission) {}

  std::vector<MetricFamily> Collect() const override {
    const Admission::Usage usage = admission_.usage();
    MetricFamily build = Sample("litefit_build_info", "Always 1. The label has the version.", 1);
    build.metric[0].label = {{"version", LITEFIT_VERSION}};
    return {
        build,
        Sample("litefit_running_calls", "Calls that hold memory.", usage.running),
        Sample("litefit_queue_depth", "Calls that wait for memory.", usage.queued),
        Sample("litefit_queue_limit", "Calls that may wait.", limits_.max_queued),
        Sample("litefit_reserved_bytes", "Memory that running calls hold.", usage.reserved_bytes),
        Sample("litefit_memory_budget_bytes", "Memory that they may hold.", limits_.memory_budget),
        Sample("litefit_draining", "1 once health has turned to NOT_SERVING.", draining_),
        Sample("process_cpu_seconds_total", "User and system CPU time.", CpuSeconds(),
               MetricType::Counter),
        Sample("process_resident_memory_bytes", "Resident memory.", ResidentBytes()),
        Sample("process_open_fds", "Open file descriptors.", OpenDescriptors()),
        Sample("process_start_time_seconds", "When the server started, in Unix time.",
               absl::ToUnixSeconds(start_)),
    };
  }

  void set_draining() { draining_ = true; }

 private:
  std::atomic<bool> draining_ = false;
  const Limits limits_;
  const Admission& admission_;
  const absl::Time start_ = absl::Now();
};

}  // namespace

struct Metrics::State {
  Counters& AddCounters(const char* name, const char* help) const {
    return prometheus::BuildCounter().Name(name).Help(help).Register(*registry);
  }
  Histograms& AddHistograms(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(*registry);
  }

  std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  Counters& requests = AddCounters("litefit_requests_total", "Calls that ended, by status.");
  Counters& refusals = AddCounters("litefit_refusals_total", "Calls that the server turned away.");
  Counters& verdicts = AddCounters("litefit_verdicts_total", "Verdicts before and after.");
  Counters& rewrites = AddCounters("litefit_rewrites_total", "Uses of each rewrite.");
  prometheus::Counter& received =
      AddCounters("litefit_received_bytes_total", "Bytes of models that clients sent.").Add({});
  Histograms& durations =
      AddHistograms("litefit_request_duration_seconds", "Time from a call's start to its end.");
  Histograms& phases =
      AddHistograms("litefit_phase_duration_seconds", "Time that a call spent in each phase.");
  Histograms& sizes = AddHistograms("litefit_model_size_bytes", "Sizes of uploads and results.");
  std::shared_ptr<Readings> readings;
  std::unique_ptr<prometheus::Exposer> exposer;
};

Metrics::Metrics(const std::vector<std::string>& methods, const Limits& limits,
                 const Admission& admission)
    : state_(std::make_unique<State>()) {
  state_->readings = std::make_shared<Readings>(limits, admission);
  for (const std::string& method : methods) {
    state_->durations.Add({{"method", method}}, kSeconds);
    for (const absl::StatusCode code : kUsualCodes) {
      state_->requests.Add({{"method", method}, {"status", absl::StatusCodeToString(code)}});
    }
  }
  for (const char* direction : {"in", "out"}) state_->sizes.Add({{"direction", direction}}, kBytes);
  for (const absl::string_view reason : AllRefusalLabels()) {
    state_->refusals.Add({{"reason", std::string(reason)}});
  }
}

Metrics::~Metrics() = default;

absl::StatusOr<int> Metrics::Listen(const Address& address) {
  const std::string text =
      absl::StrCat(address.host == "localhost" ? "127.0.0.1" : address.host, ":", address.port);
  try {
    state_->exposer = std::make_unique<prometheus::Exposer>(text);
  } catch (const std::exception&) {
    return absl::UnavailableError(
        absl::StrCat("cannot serve metrics on ", text,
                     ": the port is taken, or the address is not this host's"));
  }
  // First, because a balancer that looks for litefit_draining reads only the top of the page.
  state_->exposer->RegisterCollectable(state_->readings);
  state_->exposer->RegisterCollectable(state_->registry);
  return state_->exposer->GetListeningPorts().at(0);
}

void Metrics::RecordDraining() { state_->readings->set_draining(); }

void Metrics::Record(const CallRecord& call) {
  State& state = *state_;
  const std::string status = absl::StatusCodeToString(call.status.code());
  state.requests.Add({{"method", call.method}, {"status", status}}).Increment();
  if (const auto reason = RefusalLabel(call.status)) {
    state.refusals.Add({{"reason", std::string(*reason)}}).Increment();
  }
  state.durations.Add({{"method", call.method}}, kSeconds)
      .Observe(absl::ToDoubleSeconds(call.duration));
  for (const auto& [phase, duration] : call.phases) {
    state.phases.Add({{"method", call.method}, {"phase", phase}}, kSeconds)
        .Observe(absl::ToDoubleSeconds(duration));
  }
  state.received.Increment(call.received_bytes);
  if (call.input_bytes) state.sizes.Add({{"direction", "in"}}, kBytes).Observe(*call.input_bytes);
  if (call.output_bytes) {
    state.sizes.Add({{"direction", "out"}}, kBytes).Observe(*call.output_bytes);
  }
  for (const CallRecord::Verdicts& verdicts : call.verdicts) {
    const auto count = [&](const char* stage, const std::string& verdict) {
      state.verdicts
          .Add({{"method", call.method},
                {"target", verdicts.target},
                {"stage", stage},
                {"verdict", verdict}})
          .Increment();
    };
    count("before", verdicts.before);
    if (!verdicts.after.empty()) count("after", verdicts.after);
  }
  for (const auto& [name, count] : call.rewrites) {
    state.rewrites.Add({{"rewrite", name}}).Increment(count);
  }
}

}  // namespace litefit::server
