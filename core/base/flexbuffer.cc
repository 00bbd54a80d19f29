#include "core/base/flexbuffer.h"

#include <vector>

#include "flatbuffers/flexbuffers.h"

namespace litefit {

std::optional<std::string> WithFlagCleared(absl::string_view map, const char* key) {
  const std::vector<uint8_t> bytes(map.begin(), map.end());
  std::vector<uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited)) return std::nullopt;
  const flexbuffers::Reference root = flexbuffers::GetRoot(bytes);
  if (!root.IsMap()) return std::nullopt;
  flexbuffers::Reference flag = root.AsMap()[key];
  if (!flag.IsNull() && !flag.MutateBool(false)) return std::nullopt;
  return std::string(bytes.begin(), bytes.end());
}

}  // namespace litefit
