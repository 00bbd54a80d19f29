#pragma once

// What both ends of a stream agree on beyond its messages. See litefit/v1/service.proto.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"

struct XXH3_state_s;

namespace litefit::wire {

// Smaller chunks cost more calls, and larger ones fall out of the cache.
inline constexpr size_t kChunkBytes = 256 << 10;

inline constexpr char kAuthorizationKey[] = "authorization";
inline constexpr char kBearerPrefix[] = "Bearer ";
inline constexpr char kRequestIdKey[] = "x-request-id";
inline constexpr char kRetryAfterKey[] = "litefit-retry-after-ms";

// Sixteen random hex digits.
std::string NewRequestId();

// The lines of a token file, without comments.
std::vector<std::string> Tokens(absl::string_view text);

// True for "localhost" and the numeric loopback addresses, IPv6 in brackets. No name is looked up.
bool IsLoopback(const std::string& host);

// Where `piece` starts in `input`, if it lies within it and is long enough to be worth referring to
// rather than copying.
std::optional<int64_t> RangeOffset(absl::string_view piece, absl::string_view input);

// The 64-bit XXH3 of all that was added.
class Checksum {
 public:
  Checksum();

  void Add(absl::string_view bytes);
  // What stands for a range of a file that came on demand.
  void AddRange(int64_t offset, int64_t size);
  uint64_t value() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

}  // namespace litefit::wire
