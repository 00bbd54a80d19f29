#include "client/render/costs.h"

#include <algorithm>
#include <limits>

#include "absl/strings/str_cat.h"
#include "client/render/words.h"

namespace litefit::render {
namespace {

bool Starts(const v1::Assessment& assessment) { return assessment.verdict() != v1::VERDICT_FAILS; }

}  // namespace

Table CostTable(const v1::Report& report) {
  Table table = {"Estimated cost", {"target", "kernels", "GPU memory", "time on a phone"}};
  if (report.targets().empty() || !report.targets(0).before().has_cost()) return table;
  for (const v1::TargetReport& target : report.targets()) {
    const auto both = [&](auto say) {
      const auto one = [&](const v1::Assessment& side) {
        return Starts(side) ? say(side.cost()) : std::string("none");
      };
      return Change(one(target.before()), one(Latest(target)));
    };
    table.rows.push_back(
        {{target.target(), both([](const v1::Estimate& cost) { return Number(cost.kernels()); }),
          both([](const v1::Estimate& cost) { return Bytes(cost.gpu_bytes()); }),
          both([](const v1::Estimate& cost) { return Time(cost.gpu_seconds()); })}});
  }
  const v1::TargetReport& first = report.targets(0);
  table.rows.push_back({{"the CPU alone", "", "",
                         Change(Time(first.before().cost().cpu_seconds()),
                                Time(Latest(first).cost().cpu_seconds()))}});
  return table;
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
  return absl::StrCat("The CPU is likely to be faster: about ", Time(on_cpu), ", against ",
                      Time(on_gpu), " with the GPU.");
}

}  // namespace litefit::render
