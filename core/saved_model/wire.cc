#include "core/saved_model/wire.h"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "core/base/status.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

namespace litefit::saved_model {
namespace {

using google::protobuf::io::CodedOutputStream;

constexpr size_t kLongestVarint = 10;

// Hands out small blocks, and settles the account before each.
class ChargingStream final : public google::protobuf::io::ZeroCopyInputStream {
 public:
  ChargingStream(absl::string_view bytes, const google::protobuf::Arena& arena, Monitor& monitor)
      : blocks_(bytes.data(), static_cast<int>(bytes.size()), kBlockBytes),
        arena_(arena),
        monitor_(monitor) {}

  bool Next(const void** data, int* size) override {
    // The characters of strings are not on the arena.
    const auto used = static_cast<int64_t>(arena_.SpaceAllocated()) + ByteCount();
    status_.Update(monitor_.Poll());
    status_.Update(monitor_.Charge(used - std::exchange(charged_, used)));
    return status_.ok() && blocks_.Next(data, size);
  }
  void BackUp(int count) override { blocks_.BackUp(count); }
  bool Skip(int count) override { return blocks_.Skip(count); }
  int64_t ByteCount() const override { return blocks_.ByteCount(); }

  const absl::Status& status() const { return status_; }

 private:
  static constexpr int kBlockBytes = 16 << 10;

  google::protobuf::io::ArrayInputStream blocks_;
  const google::protobuf::Arena& arena_;
  Monitor& monitor_;
  int64_t charged_ = 0;
  absl::Status status_;
};

}  // namespace

std::optional<uint64_t> TakeVarint(absl::string_view& bytes) {
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      static_cast<int>(std::min(bytes.size(), kLongestVarint)));
  uint64_t value = 0;
  if (!stream.ReadVarint64(&value)) return std::nullopt;
  bytes.remove_prefix(stream.CurrentPosition());
  return value;
}

std::optional<uint32_t> TakeFixed32(absl::string_view& bytes) {
  uint32_t value = 0;
  const std::optional<absl::string_view> taken = TakeBytes(bytes, sizeof(value));
  if (!taken) return std::nullopt;
  std::memcpy(&value, taken->data(), sizeof(value));
  return value;
}

std::optional<absl::string_view> TakeBytes(absl::string_view& bytes, uint64_t count) {
  if (count > bytes.size()) return std::nullopt;
  const absl::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

void AppendField(int number, const Pieces& value, Pieces& message) {
  constexpr uint32_t kLengthDelimited = 2;
  uint8_t header[2 * kLongestVarint];
  uint8_t* end = CodedOutputStream::WriteTagToArray(number << 3 | kLengthDelimited, header);
  end = CodedOutputStream::WriteVarint64ToArray(TotalSize(value), end);
  message.push_back(Buffer::Own(std::string(header, end)));
  message.insert(message.end(), value.begin(), value.end());
}

absl::Status ParseCharged(absl::string_view bytes, google::protobuf::MessageLite& message,
                          Monitor& monitor, const absl::Status& if_malformed) {
  if (bytes.size() > kLargestMessage) return if_malformed;
  ChargingStream stream(bytes, *message.GetArena(), monitor);
  const bool parsed = message.ParseFromZeroCopyStream(&stream);
  RETURN_IF_ERROR(stream.status());
  return parsed ? absl::OkStatus() : if_malformed;
}

}  // namespace litefit::saved_model
