#include "server/methods.h"

#include "core/base/status.h"
#include "core/base/text.h"

namespace litefit::server {
namespace {

absl::StatusOr<Outcome> RunAnalyze(const v1::Header& header, const Buffer& upload,
                                   Monitor& monitor) {
  ASSIGN_OR_RETURN(v1::Report report,
                   Analyze(upload.place(), header.options(), monitor, upload.source()));
  return Outcome{.report = std::move(report)};
}

absl::StatusOr<Outcome> RunRewrite(const v1::Header& header, const Buffer& upload,
                                   Monitor& monitor) {
  return Rewrite(upload.place(), header.options(), monitor, upload.source());
}

absl::StatusOr<Outcome> RunFreeze(const v1::Header& header, const Buffer& upload,
                                  Monitor& monitor) {
  Folder folder;
  absl::string_view rest = upload.view();
  for (const v1::File& file : header.files()) {
    if (!folder.emplace(file.name(), rest.substr(0, file.size_bytes())).second) {
      return BadInput("the header lists the file ", Quoted(file.name()), " twice");
    }
    rest.remove_prefix(file.size_bytes());
  }
  return Freeze(folder, header.freeze_options(), monitor);
}

constexpr Method kMethods[] = {
    {.name = "Analyze", .takes_folder = false, .has_result = false, .run = RunAnalyze},
    {.name = "Rewrite", .takes_folder = false, .has_result = true, .run = RunRewrite},
    {.name = "Freeze", .takes_folder = true, .has_result = true, .run = RunFreeze},
};

}  // namespace

absl::Span<const Method> StreamingMethods() { return kMethods; }

v1::GetCapabilitiesResponse DescribeServer(const Limits& limits) {
  const Capabilities core = GetCapabilities();
  v1::GetCapabilitiesResponse response;
  response.set_litefit_version(core.version);
  for (const Capabilities::Target& target : core.targets) {
    v1::TargetInfo& info = *response.add_targets();
    info.set_name(target.name);
    info.set_runtime_version(target.runtime_version);
  }
  response.mutable_rewrites()->Add(core.rewrites.begin(), core.rewrites.end());
  v1::Limits& stated = *response.mutable_limits();
  stated.set_max_model_bytes(limits.max_upload_bytes());
  stated.set_max_on_demand_bytes(limits.max_model_bytes);
  stated.set_max_call_time_ms(absl::ToInt64Milliseconds(limits.max_call_time));
  stated.set_max_ops(limits.max_ops);
  stated.set_memory_budget_bytes(limits.memory_budget);
  stated.set_max_queued_calls(limits.max_queued);
  stated.set_idle_timeout_ms(absl::ToInt64Milliseconds(limits.idle_timeout));
  stated.set_max_message_bytes(kMaxMessageBytes);
  return response;
}

}  // namespace litefit::server
