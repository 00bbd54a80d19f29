#include "proto/wire.h"

#include <arpa/inet.h>
#include <endian.h>
#include <xxhash.h>
#ifdef LITEFIT_XXH_DISPATCH
#include <xxh_x86dispatch.h>  // Redirects to the widest vector unit that the CPU has.
#endif

#include <new>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"

namespace litefit::wire {

std::string NewRequestId() {
  // Making one costs as much as a tenth of a small call.
  thread_local std::random_device device;
  return absl::StrCat(absl::Hex(device(), absl::kZeroPad8), absl::Hex(device(), absl::kZeroPad8));
}

std::vector<std::string> Tokens(absl::string_view text) {
  std::vector<std::string> tokens;
  for (absl::string_view line :
       absl::StrSplit(absl::StripPrefix(text, "\ufeff"), absl::ByAnyChar("\r\n"))) {
    line = absl::StripAsciiWhitespace(line);
    if (!line.empty() && line.front() != '#') tokens.emplace_back(line);
  }
  return tokens;
}

bool IsLoopback(const std::string& host) {
  if (host.starts_with('[')) {
    in6_addr v6{};
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6) == 1 &&
           IN6_IS_ADDR_LOOPBACK(&v6);
  }
  in_addr v4{};
  return absl::EqualsIgnoreCase(host, "localhost") ||
         (inet_pton(AF_INET, host.c_str(), &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET);
}

std::optional<int64_t> RangeOffset(absl::string_view piece, absl::string_view input) {
  constexpr size_t kMinRangeBytes = 16 << 10;
  // Wraps around for a piece that lies before the input.
  const uintptr_t offset =
      reinterpret_cast<uintptr_t>(piece.data()) - reinterpret_cast<uintptr_t>(input.data());
  if (piece.size() < kMinRangeBytes || offset > input.size() ||
      piece.size() > input.size() - offset) {
    return std::nullopt;
  }
  return offset;
}

Checksum::Checksum()
    : state_(XXH3_createState(), [](XXH3_state_t* state) { XXH3_freeState(state); }) {
  if (state_ == nullptr) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

void Checksum::Add(absl::string_view bytes) {
  if (!bytes.empty()) XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

void Checksum::AddRange(int64_t offset, int64_t size) {
  const uint64_t numbers[] = {htole64(offset), htole64(size)};
  Add({reinterpret_cast<const char*>(numbers), sizeof numbers});
}

uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

}  // namespace litefit::wire
