#pragma once

// The downward half of the protocol.

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "server/stream.h"

namespace litefit::server {

absl::Status SendReport(v1::Report report, Stream& stream);

// Sends the size, the pieces and the checksum. Long pieces that lie within `referable` go as ranges
// of it: pass the upload if the client accepts ranges, and nothing if not.
absl::Status SendResult(const Pieces& pieces, const Buffer& referable, Stream& stream);

}  // namespace litefit::server
