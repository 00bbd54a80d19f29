#pragma once

// What tells the streaming methods apart. Everything else about a call is shared.

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "core/pipeline.h"
#include "litefit/v1/service.pb.h"
#include "server/config.h"

namespace litefit::server {

struct Method {
  // As in service.proto.
  const char* name;
  // Whether the upload may be several files.
  bool takes_folder;
  bool has_result;
  // `upload` is the files of `header`, joined.
  absl::StatusOr<Outcome> (*run)(const v1::Header& header, const Buffer& upload, Monitor& monitor);
};

absl::Span<const Method> StreamingMethods();

inline constexpr char kGetCapabilities[] = "GetCapabilities";
inline constexpr int kMaxMessageBytes = 4 << 20;

v1::GetCapabilitiesResponse DescribeServer(const Limits& limits);

}  // namespace litefit::server
