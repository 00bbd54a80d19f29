#include "server/grpc_stream.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "grpcpp/impl/codegen/proto_utils.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

// How soon a wait notices a shutdown.
constexpr absl::Duration kTick = absl::Milliseconds(250);
// How long after a read fails the news of a cancellation may take.
constexpr absl::Duration kCancelLag = absl::Milliseconds(5);
// The client's timer runs out a little before the server's, and then it cancels.
constexpr absl::Duration kDeadlineSlack = absl::Milliseconds(50);

}  // namespace

GrpcStream::GrpcStream(absl::Duration idle_timeout, const std::atomic<bool>& stopping)
    : idle_timeout_(idle_timeout), stopping_(stopping) {
  context_.AsyncNotifyWhenDone(&life_);
}

GrpcStream::~GrpcStream() {
  queue_.Shutdown();
  void* tag = nullptr;
  bool ok = false;
  while (queue_.Next(&tag, &ok)) {
  }
}

absl::StatusOr<bool> GrpcStream::Read(v1::CallRequest& request, absl::Time deadline) {
  read_.pending = true;
  raw_.Read(&incoming_, &read_);
  RETURN_IF_ERROR(Await(read_, deadline, "the upload stalled"));
  if (!read_.ok) return false;
  if (!grpc::SerializationTraits<v1::CallRequest>::Deserialize(&incoming_, &request).ok()) {
    return Refuse(Refusal::kBadStream, "a message is not a well-formed litefit.v1.CallRequest");
  }
  return true;
}

absl::Status GrpcStream::Write(const v1::CallResponse& response, bool urgent) {
  grpc::ByteBuffer bytes;
  bool owned = false;
  if (!grpc::SerializationTraits<v1::CallResponse>::Serialize(response, &bytes, &owned).ok()) {
    return Bug("a response cannot be serialised");
  }
  write_.pending = true;
  raw_.Write(bytes, urgent ? grpc::WriteOptions() : grpc::WriteOptions().set_buffer_hint(),
             &write_);
  RETURN_IF_ERROR(Await(write_, absl::Now() + idle_timeout_, "the client stopped reading"));
  return write_.ok ? absl::OkStatus() : CallerLeft();
}

absl::Status GrpcStream::Poll() {
  Pump(absl::InfinitePast());
  if (!life_.pending) return CallerLeft();
  return stopping_ ? Refuse(Refusal::kDraining, "the server is shutting down") : absl::OkStatus();
}

absl::Status GrpcStream::Conclude(absl::Status status) {
  // A cancelled stream reads like one that ended early.
  if (status.ok() || read_.ok || read_.pending || RefusalLabel(status) != "bad_stream") {
    return status;
  }
  Pump(absl::Now() + kCancelLag);
  return life_.pending ? status : CallerLeft();
}

void GrpcStream::Finish(const grpc::Status& status) {
  if (!write_.pending && life_.pending) {
    write_.pending = true;
    raw_.Finish(status, &write_);
    absl::Time deadline = absl::Now() + idle_timeout_;
    while (write_.pending && absl::Now() < deadline) {
      if (stopping_) deadline = std::min(deadline, absl::Now() + kTick);
      Pump(std::min(deadline, absl::Now() + kTick));
    }
  }
  if (write_.pending) context_.TryCancel();
  while (write_.pending || life_.pending) Pump(absl::Now() + kTick);
  if (read_.pending && !Pump(absl::Now() + kTick)) context_.TryCancel();
  while (read_.pending) Pump(absl::Now() + kTick);
}

bool GrpcStream::Pump(absl::Time deadline) {
  void* tag = nullptr;
  bool ok = false;
  const auto until = absl::ToChronoTime(std::max(deadline, absl::UnixEpoch()));
  if (queue_.AsyncNext(&tag, &ok, until) != grpc::CompletionQueue::GOT_EVENT) return false;
  *static_cast<Operation*>(tag) = {.pending = false, .ok = ok};
  return true;
}

absl::Status GrpcStream::Await(const Operation& operation, absl::Time deadline,
                               absl::string_view what) {
  while (operation.pending) {
    const absl::Time now = absl::Now();
    if (now >= deadline) {
      return Refuse(Refusal::kStalled,
                    absl::StrCat(what, " for ", absl::FormatDuration(idle_timeout_)));
    }
    Pump(std::min(deadline, now + kTick));
    if (stopping_) return Refuse(Refusal::kDraining, "the server is shutting down");
  }
  return life_.pending ? absl::OkStatus() : CallerLeft();
}

absl::Status GrpcStream::CallerLeft() const {
  return absl::Now() + kDeadlineSlack >= absl::FromChrono(context_.deadline())
             ? absl::DeadlineExceededError("the caller's deadline passed")
             : absl::CancelledError("the caller cancelled or went away");
}

}  // namespace litefit::server
