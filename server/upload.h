#pragma once

// The upward half of the protocol.

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "server/config.h"
#include "server/stream.h"

namespace litefit::server {

// Reads the first message. Its files then have sizes that are not negative and within the limit.
absl::StatusOr<v1::Header> ReceiveHeader(Stream& stream, const Limits& limits);

int64_t UploadSize(const v1::Header& header);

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
