#include "server/upload.h"

#include <sys/mman.h>

#include <new>
#include <utility>

#include "absl/time/clock.h"
#include "core/base/status.h"
#include "proto/wire.h"
#include "server/refusal.h"

namespace litefit::server {
namespace {

// From this size an upload gets a mapping of its own, whose huge pages spare most page faults.
constexpr size_t kMappedBytes = 2 << 20;
// Fewer bytes do not restart the idle clock, so a trickle cannot hold a reservation for ever.
constexpr int64_t kProgressBytes = 64 << 10;
constexpr int kMaxFiles = 4096;

template <typename... Parts>
absl::Status BadStream(const Parts&... parts) {
  return Refuse(Refusal::kBadStream, absl::StrCat(parts...));
}

char* Allocate(size_t size) {
  if (size < kMappedBytes) return new char[size];
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) throw std::bad_alloc();
  madvise(data, size, MADV_HUGEPAGE);
  return static_cast<char*>(data);
}

}  // namespace

absl::StatusOr<v1::Header> ReceiveHeader(Stream& stream, const Limits& limits) {
  v1::CallRequest request;
  ASSIGN_OR_RETURN(const bool open, stream.Read(request, absl::Now() + limits.idle_timeout));
  if (!open || !request.has_header()) return BadStream("the stream must begin with a header");
  if (request.header().files_size() > kMaxFiles) {
    return BadStream("the header lists more than ", kMaxFiles, " files");
  }
  return std::move(*request.mutable_header());
}

absl::StatusOr<int64_t> UploadSize(const v1::Header& header, int64_t most) {
  int64_t size = 0;
  for (const v1::File& file : header.files()) {
    if (file.size_bytes() < 0) return BadStream("the header gives a file a negative size");
    if (file.size_bytes() > most - size) {
      return Refuse(Refusal::kTooLarge,
                    absl::StrCat("the model is above the server's size limit of ", most,
                                 " bytes, with a file of ", file.size_bytes()));
    }
    size += file.size_bytes();
  }
  return size;
}

absl::Status Received::Check(uint64_t claimed) const {
  return claimed == checksum
             ? absl::OkStatus()
             : Refuse(Refusal::kBadChecksum, "the upload does not match its checksum");
}

absl::StatusOr<Received> ReceiveChunks(Stream& stream, absl::Span<const absl::Span<char>> places,
                                       absl::Duration idle_timeout) {
  int64_t size = 0;
  for (const absl::Span<char> place : places) size += std::ssize(place);
  wire::Checksum checksum;
  v1::CallRequest request;
  absl::Span<char> room;
  int64_t next_mark = 0;
  absl::Time deadline;
  for (int64_t received = 0;; received += std::ssize(request.chunk())) {
    if (received >= next_mark) {
      deadline = absl::Now() + idle_timeout;
      next_mark = received + kProgressBytes;
    }
    ASSIGN_OR_RETURN(const bool open, stream.Read(request, deadline));
    if (open && request.has_header()) return BadStream("the stream has a second header");
    if (open && request.kind_case() == v1::CallRequest::KIND_NOT_SET)
      return BadStream("a message holds neither a chunk nor a checksum");
    if (!open || !request.has_chunk()) {
      if (received < size)
        return BadStream("the upload ended after ", received, " of ", size, " bytes");
      return Received{checksum.value(), open ? std::optional(std::move(request)) : std::nullopt};
    }
    absl::string_view chunk = request.chunk();
    if (std::ssize(chunk) > size - received)
      return BadStream("the upload is longer than the ", size, " bytes that were expected");
    checksum.Add(chunk);
    while (!chunk.empty()) {
      if (room.empty()) room = std::exchange(places, places.subspan(1)).front();
      const size_t count = chunk.copy(room.data(), room.size());
      chunk.remove_prefix(count);
      room.remove_prefix(count);
    }
  }
}

Upload::Upload(size_t size) : data_(Allocate(size), Free{size}) {}

void Upload::Free::operator()(char* data) const {
  if (size < kMappedBytes) {
    delete[] data;
  } else {
    munmap(data, size);
  }
}

absl::StatusOr<Upload> Upload::Receive(Stream& stream, int64_t size, absl::Duration idle_timeout) {
  Upload upload(size);
  ASSIGN_OR_RETURN(Received received,
                   ReceiveChunks(stream, {absl::MakeSpan(upload.data_.get(), size)}, idle_timeout));
  if (!received.next) return upload;
  if (!received.next->has_checksum()) return BadStream("the server has asked for no range");
  RETURN_IF_ERROR(received.Check(received.next->checksum()));
  ASSIGN_OR_RETURN(const bool open, stream.Read(*received.next, absl::Now() + idle_timeout));
  if (open) return BadStream("the checksum must be the last message");
  return upload;
}

}  // namespace litefit::server
