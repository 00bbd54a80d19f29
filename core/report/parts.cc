#include "core/report/parts.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"

namespace litefit::report {
namespace {

void Add(const v1::Assessment& part, v1::Assessment& sum) {
  const double work = sum.work() + part.work();
  sum.set_gpu_work_share(
      work > 0 ? (sum.gpu_work_share() * sum.work() + part.gpu_work_share() * part.work()) / work
               : part.gpu_work_share());
  sum.set_work(work);
  sum.set_verdict(std::max(sum.verdict(), part.verdict()));
  sum.set_gpu_ops(sum.gpu_ops() + part.gpu_ops());
  sum.set_total_ops(sum.total_ops() + part.total_ops());
  v1::Estimate& cost = *sum.mutable_cost();
  cost.set_kernels(cost.kernels() + part.cost().kernels());
  cost.set_shaders(cost.shaders() + part.cost().shaders());
  cost.set_gpu_bytes(cost.gpu_bytes() + part.cost().gpu_bytes());
  cost.set_gpu_seconds(cost.gpu_seconds() + part.cost().gpu_seconds());
  cost.set_cpu_seconds(cost.cpu_seconds() + part.cost().cpu_seconds());
  v1::Crossings& crossings = *sum.mutable_crossings();
  crossings.set_count(crossings.count() + part.crossings().count());
  crossings.set_bytes(crossings.bytes() + part.crossings().bytes());
}

void Add(const v1::ModelSummary& part, v1::ModelSummary& sum) {
  sum.set_subgraphs(sum.subgraphs() + part.subgraphs());
  sum.set_ops(sum.ops() + part.ops());
}

void Add(const v1::AppliedRewrite& part, v1::Report& whole) {
  auto& all = *whole.mutable_rewrites();
  const auto known = std::find_if(all.begin(), all.end(), [&](const v1::AppliedRewrite& one) {
    return one.name() == part.name();
  });
  if (known == all.end()) {
    (*all.Add() = part).clear_sites();
    return;
  }
  known->set_count(known->count() + part.count());
  known->set_check(std::min(known->check(), part.check()));
  v1::Cost& cost = *known->mutable_cost();
  cost.set_bytes_moved(cost.bytes_moved() + part.cost().bytes_moved());
  cost.set_multiply_adds(cost.multiply_adds() + part.cost().multiply_adds());
  cost.set_constant_bytes(cost.constant_bytes() + part.cost().constant_bytes());
  cost.set_ops(cost.ops() + part.cost().ops());
}

void Add(const v1::TargetReport& part, v1::TargetReport& sum) {
  sum.set_target(part.target());
  sum.set_runtime_version(part.runtime_version());
  if (part.from_source()) sum.set_from_source(true);
  Add(part.before(), *sum.mutable_before());
  if (part.has_after()) Add(part.after(), *sum.mutable_after());
  if (part.has_fallback()) Add(part.fallback(), *sum.mutable_fallback());
}

void Add(const v1::TargetReport& part, v1::Report& whole) {
  auto& all = *whole.mutable_targets();
  const auto known = std::find_if(all.begin(), all.end(), [&](const v1::TargetReport& one) {
    return one.target() == part.target();
  });
  Add(part, known == all.end() ? *all.Add() : *known);
}

void MoveDumps(absl::string_view prefix, v1::Report& part, v1::Report& whole) {
  for (v1::IrDump& dump : *part.mutable_ir_dumps()) {
    dump.set_stage(absl::StrCat(prefix, "-", dump.stage()));
    *whole.add_ir_dumps() = std::move(dump);
  }
  part.clear_ir_dumps();
}

}  // namespace

void AddPart(const std::string& name, v1::Report part, bool counts, v1::Report& whole) {
  whole.set_litefit_version(part.litefit_version());
  for (const v1::TargetReport& target : part.targets()) {
    if (counts) Add(target, whole);
  }
  Add(part.input(), *whole.mutable_input());
  if (part.has_output()) Add(part.output(), *whole.mutable_output());
  for (const v1::AppliedRewrite& rewrite : part.rewrites()) Add(rewrite, whole);
  whole.mutable_interface_changes()->MergeFrom(part.interface_changes());
  for (const std::string& warning : part.warnings())
    whole.add_warnings(absl::StrCat(name, ": ", warning));
  MoveDumps(absl::StrCat("part", whole.parts_size()), part, whole);
  v1::Part& added = *whole.add_parts();
  added.set_name(name);
  *added.mutable_report() = std::move(part);
}

void AddResult(const std::string& target, v1::Report result, v1::Report& whole) {
  whole.set_litefit_version(result.litefit_version());
  whole.mutable_targets()->MergeFrom(result.targets());
  whole.mutable_failed_targets()->MergeFrom(result.failed_targets());
  (*whole.mutable_input() = result.input()).clear_listing();
  for (const v1::AppliedRewrite& rewrite : result.rewrites()) Add(rewrite, whole);
  MoveDumps(target, result, whole);
  v1::Part& added = *whole.add_results();
  added.set_name(target);
  *added.mutable_report() = std::move(result);
}

}  // namespace litefit::report
