#pragma once

// The upward half of the protocol.

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "server/config.h"
#include "server/stream.h"

namespace litefit::server {

absl::StatusOr<v1::Header> ReceiveHeader(Stream& stream, const Limits& limits);

// Refuses a negative size, and files that add up to more than `most`.
absl::StatusOr<int64_t> UploadSize(const v1::Header& header, int64_t most);

struct Received {
  // DATA_LOSS unless the chunks had that checksum.
  absl::Status Check(uint64_t claimed) const;

  uint64_t checksum = 0;
  // The message after the chunks. Nothing at the end of the stream.
  std::optional<v1::CallRequest> next;
};

// Reads chunks that fill exactly `places`, and one message more.
absl::StatusOr<Received> ReceiveChunks(Stream& stream, absl::Span<const absl::Span<char>> places,
                                       absl::Duration idle_timeout);

// A call's files, joined.
class Upload {
 public:
  // Reads exactly `size` bytes, a checksum if there is one, and the end of the stream.
  static absl::StatusOr<Upload> Receive(Stream& stream, int64_t size, absl::Duration idle_timeout);

  absl::string_view bytes() const { return {data_.get(), data_.get_deleter().size}; }

 private:
  struct Free {
    void operator()(char* data) const;
    size_t size;
  };

  explicit Upload(size_t size);

  std::unique_ptr<char, Free> data_;
};

}  // namespace litefit::server
