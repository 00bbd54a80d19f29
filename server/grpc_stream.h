#pragma once

#include <atomic>

#include "grpcpp/completion_queue.h"
#include "grpcpp/server_context.h"
#include "grpcpp/support/async_stream.h"
#include "server/stream.h"

namespace litefit::server {

// A blocking stream on top of gRPC's asynchronous one, with a completion queue of its own. Unlike
// gRPC's blocking stream, it can give up on a read and still tell the client why, and it can tell a
// malformed message from the end of the stream.
class GrpcStream final : public Stream {
 public:
  // Once `stopping` is set, everything fails as draining.
  GrpcStream(absl::Duration idle_timeout, const std::atomic<bool>& stopping);
  ~GrpcStream() override;

  // For gRPC to bind to a new call.
  grpc::ServerContext& context() { return context_; }
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer>& raw() { return raw_; }
  grpc::CompletionQueue& queue() { return queue_; }

  absl::StatusOr<bool> Read(v1::CallRequest& request, absl::Time deadline) override;
  absl::Status Write(const v1::CallResponse& response, bool urgent) override;
  absl::Status Poll() override;

  // What to record for a call that was served with `status`.
  absl::Status Conclude(absl::Status status);

  // Ends the call. A client that has stopped reading cannot be told why, and is cut off.
  void Finish(const grpc::Status& status);

 private:
  // Its address is its tag.
  struct Operation {
    bool pending = false;
    bool ok = false;
  };

  // Takes one completion, if any comes before `deadline`.
  bool Pump(absl::Time deadline);
  absl::Status Await(const Operation& operation, absl::Time deadline, absl::string_view what);
  absl::Status CallerLeft() const;

  const absl::Duration idle_timeout_;
  const std::atomic<bool>& stopping_;
  grpc::CompletionQueue queue_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> raw_{&context_};
  grpc::ByteBuffer incoming_;
  Operation read_;
  Operation write_;
  // Completes when the call is over, for whatever reason.
  Operation life_{.pending = true};
};

}  // namespace litefit::server
