#include "client/render/costs.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

bool Starts(const v1::Assessment& assessment) { return assessment.verdict() != v1::VERDICT_FAILS; }

}  // namespace

std::string Costs(const v1::TargetReport& target) {
  const v1::Assessment& latest = Latest(target);
  if (!Starts(latest) || !latest.has_cost()) return "";
  const v1::Estimate& now = latest.cost();
  const v1::Estimate& was = Starts(target.before()) ? target.before().cost() : now;
  return absl::StrCat(Change(Number(was.kernels()), Number(now.kernels())), " kernels, ",
                      Change(Bytes(was.gpu_bytes()), Bytes(now.gpu_bytes())),
                      " on the GPU, estimated ",
                      Change(Time(was.gpu_seconds()), Time(now.gpu_seconds())), "; the CPU alone ",
                      Change(Time(target.before().cost().cpu_seconds()), Time(now.cpu_seconds())));
}

std::string OnFallback(const v1::TargetReport& target) {
  const v1::Assessment& before = target.fallback().before();
  const v1::Assessment& latest = Latest(target.fallback());
  std::string line = absl::StrCat(
      "without OpenCL, on OpenGL: ",
      Change(std::string(Name(before.verdict())), std::string(Name(latest.verdict()))));
  if (latest.verdict() < v1::VERDICT_FAILS) return line;
  const v1::Severity decisive =
      latest.verdict() == v1::VERDICT_FAILS ? v1::SEVERITY_FATAL : v1::SEVERITY_WRONG;
  const auto cause = std::ranges::find(latest.findings(), decisive, &v1::Finding::severity);
  if (cause != latest.findings().end()) absl::StrAppend(&line, " (", cause->id(), ")");
  return absl::StrCat(line, ", so the app must use the CPU there");
}

std::string CpuWins(const v1::Report& report) {
  double on_gpu = std::numeric_limits<double>::infinity();
  double on_cpu = on_gpu;
  for (const v1::TargetReport& target : report.targets()) {
    const v1::Estimate& cost = Latest(target).cost();
    if (cost.kernels() == 0) continue;
    on_gpu = std::min(on_gpu, cost.gpu_seconds());
    on_cpu = cost.cpu_seconds();
  }
  if (on_cpu >= on_gpu) return "";
  return absl::StrCat("The CPU is likely to be faster: ", Time(on_cpu), ", against about ",
                      Time(on_gpu), " with the GPU.");
}

}  // namespace litefit::render
