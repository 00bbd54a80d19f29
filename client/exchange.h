#pragma once

// The client's half of the streaming protocol, apart from gRPC.

#include <vector>

#include "absl/status/statusor.h"
#include "litefit/client.h"

namespace litefit::client {

// One open call.
class Stream {
 public:
  virtual ~Stream() = default;

  // False once the call has ended. `last` also ends the upward stream.
  virtual bool Write(const v1::CallRequest& request, bool last) = 0;
  // False once the server has no more to say.
  virtual bool Read(v1::CallResponse& response) = 0;
  // How the call ended. Only after Read() gave false.
  virtual absl::Status Finish() = 0;
};

struct Call {
  // Exchange() fills in `files`, `accept_ranges` and `on_demand`.
  v1::Header header;
  std::vector<const InputFile*> files;
  // Null for a method without a result.
  Sink* result = nullptr;
  // In its place, under Options.each_target.
  SinkForTarget results;
  ProgressCallback progress;
};

// Makes one attempt at `call`. A reply that is damaged or incomplete is DATA_LOSS. If `eager`, an
// upload that is small enough does not wait for the go-ahead.
absl::StatusOr<v1::Report> Exchange(const Call& call, bool eager, Stream& stream);

}  // namespace litefit::client
