#include "core/engine/decline.h"

#include <string>

#include "absl/strings/cord.h"

namespace litefit::engine {
namespace {

// The payload is one byte.
constexpr absl::string_view kNeedsUrl = "litefit/needs";

absl::Status With(Needs needs, absl::Status status) {
  if (needs != 0)
    status.SetPayload(kNeedsUrl, absl::Cord(std::string(1, static_cast<char>(needs))));
  return status;
}

}  // namespace

absl::Status Decline(absl::string_view reason, Needs needs) {
  return With(needs, absl::FailedPreconditionError(reason));
}

absl::Status DeclineAloud(absl::string_view reason, Needs needs) {
  return With(needs, absl::OutOfRangeError(reason));
}

Needs NeedsOf(const absl::Status& decline) {
  const auto payload = decline.GetPayload(kNeedsUrl);
  return payload ? static_cast<unsigned char>((*payload)[0]) : 0;
}

}  // namespace litefit::engine
