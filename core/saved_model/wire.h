#pragma once

// Protobuf's wire format, for where its classes would copy weights or take memory unseen.

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/base/buffer.h"
#include "core/base/monitor.h"
#include "google/protobuf/message_lite.h"

namespace litefit::saved_model {

// No protobuf parser takes a larger message.
inline constexpr size_t kLargestMessage = (size_t{1} << 31) - 1;

// Each removes what it reads from the front of `bytes`; nothing if they run out.
std::optional<uint64_t> TakeVarint(absl::string_view& bytes);
std::optional<uint32_t> TakeFixed32(absl::string_view& bytes);
std::optional<absl::string_view> TakeBytes(absl::string_view& bytes, uint64_t count);

// Appends a length-delimited field to a serialised message.
void AppendField(int number, const Pieces& value, Pieces& message);

// Parses into `message`, which must be on an arena, and charges the arena's growth as it goes.
// Malformed bytes give `if_malformed`.
absl::Status ParseCharged(absl::string_view bytes, google::protobuf::MessageLite& message,
                          Monitor& monitor, const absl::Status& if_malformed);

}  // namespace litefit::saved_model
