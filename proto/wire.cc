#include "proto/wire.h"

#include <xxhash.h>
#ifdef LITEFIT_XXH_DISPATCH
#include <xxh_x86dispatch.h>  // Redirects to the widest vector unit that the CPU has.
#endif

#include <new>
#include <random>

#include "absl/strings/str_cat.h"

namespace litefit::wire {

std::string NewRequestId() {
  // Making one costs as much as a tenth of a small call.
  thread_local std::random_device device;
  return absl::StrCat(absl::Hex(device(), absl::kZeroPad8), absl::Hex(device(), absl::kZeroPad8));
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

uint64_t Checksum::value() const { return XXH3_64bits_digest(state_.get()); }

}  // namespace litefit::wire
