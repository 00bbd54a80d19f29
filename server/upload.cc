#include "server/upload.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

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
  int64_t room = limits.max_model_bytes;
  for (const v1::File& file : request.header().files()) {
    if (file.size_bytes() < 0) return BadStream("the header gives a file a negative size");
    if (file.size_bytes() > room) {
      return Refuse(
          Refusal::kTooLarge,
          absl::StrCat("the model is above the server's size limit of ", limits.max_model_bytes,
                       " bytes, with a file of ", file.size_bytes()));
    }
    room -= file.size_bytes();
  }
  return std::move(*request.mutable_header());
}

int64_t UploadSize(const v1::Header& header) {
  int64_t size = 0;
  for (const v1::File& file : header.files()) size += file.size_bytes();
  return size;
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
  wire::Checksum checksum;
  v1::CallRequest request;
  int64_t received = 0;
  int64_t next_mark = 0;
  absl::Time deadline;
  for (bool checked = false;;) {
    if (received >= next_mark) {
      deadline = absl::Now() + idle_timeout;
      next_mark = received + kProgressBytes;
    }
    ASSIGN_OR_RETURN(const bool open, stream.Read(request, deadline));
    if (received < size && (!open || request.has_checksum())) {
      return BadStream("the upload ended after ", received, " of ", size, " bytes");
    }
    if (!open) return upload;
    if (checked) return BadStream("the checksum must be the last message");

    if (request.has_chunk()) {
      const std::string& chunk = request.chunk();
      if (chunk.size() > size - received) {
        return BadStream("the upload is longer than the ", size, " bytes that the header declares");
      }
      std::memcpy(upload.data_.get() + received, chunk.data(), chunk.size());
      checksum.Add(chunk);
      received += static_cast<int64_t>(chunk.size());
    } else if (request.has_checksum()) {
      if (request.checksum() != checksum.value()) {
        return Refuse(Refusal::kBadChecksum, "the upload does not match its checksum");
      }
      checked = true;
    } else {
      return BadStream(request.has_header() ? "the stream has a second header"
                                            : "a message holds neither a chunk nor a checksum");
    }
  }
}

}  // namespace litefit::server
