#pragma once

// The log is one JSON object a line, on standard error.

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "server/call_record.h"

namespace litefit::server {

// A JSON object whose members keep their order.
class Fields {
 public:
  Fields& Add(absl::string_view key, absl::string_view text);
  Fields& Add(absl::string_view key, int64_t number);
  // In seconds.
  Fields& Add(absl::string_view key, absl::Duration duration);
  Fields& Add(absl::string_view key, const Fields& object);

  std::string json() const { return "{" + members_ + "}"; }

 private:
  Fields& AddJson(absl::string_view key, absl::string_view json);

  std::string members_;
};

// Starts a line, with the time. `level` is "info", "warning" or "error".
Fields Event(absl::string_view level, absl::string_view name);

Fields CallEvent(const CallRecord& call);

// Thread-safe.
void Log(const Fields& event);

}  // namespace litefit::server
