#include "server/log.h"

#include <cstdio>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "core/base/json.h"
#include "server/refusal.h"

namespace litefit::server {

Fields& Fields::Add(absl::string_view key, absl::string_view text) {
  return AddJson(key, JsonString(text));
}

Fields& Fields::Add(absl::string_view key, int64_t number) {
  return AddJson(key, absl::StrCat(number));
}

Fields& Fields::Add(absl::string_view key, absl::Duration duration) {
  return AddJson(key, absl::StrFormat("%.6f", absl::ToDoubleSeconds(duration)));
}

Fields& Fields::Add(absl::string_view key, const Fields& object) {
  return AddJson(key, object.json());
}

Fields& Fields::AddJson(absl::string_view key, absl::string_view json) {
  absl::StrAppend(&members_, members_.empty() ? "" : ",", JsonString(key), ":", json);
  return *this;
}

Fields Event(absl::string_view level, absl::string_view name) {
  return Fields()
      .Add("time", absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()))
      .Add("level", level)
      .Add("event", name);
}

Fields CallEvent(const CallRecord& call) {
  const char* failure_level = absl::IsInternal(call.status) ? "error" : "warning";
  Fields event = Event(call.status.ok() ? "info" : failure_level, "call");
  event.Add("request_id", call.request_id)
      .Add("method", call.method)
      .Add("peer", call.peer)
      .Add("status", absl::StatusCodeToString(call.status.code()));
  if (!call.status.ok()) event.Add("error", call.status.message());
  if (const auto refusal = RefusalLabel(call.status)) event.Add("refusal", *refusal);
  if (!call.model.empty()) event.Add("model", call.model);
  if (call.input_bytes) event.Add("input_bytes", *call.input_bytes);
  if (call.round_trips > 0)
    event.Add("received_bytes", call.received_bytes).Add("round_trips", call.round_trips);
  if (call.output_bytes) event.Add("output_bytes", *call.output_bytes);
  if (call.reserved_bytes > 0) event.Add("reserved_bytes", call.reserved_bytes);

  Fields verdicts;
  for (const auto& [target, before, after] : call.verdicts) {
    verdicts.Add(target, after.empty() ? before : absl::StrCat(before, " -> ", after));
  }
  if (!call.verdicts.empty()) event.Add("verdicts", verdicts);

  Fields phases;
  for (const auto& [phase, duration] : call.phases) phases.Add(phase, duration);
  return event.Add("seconds", call.duration).Add("phase_seconds", phases);
}

void Log(const Fields& event) { std::fputs((event.json() + "\n").c_str(), stderr); }

}  // namespace litefit::server
