#pragma once

#include <string>

#include "core/base/text.h"
#include "google/protobuf/util/json_util.h"
#include "google/protobuf/wrappers.pb.h"

namespace litefit {

// Printable(text) as a JSON string, with its quotes.
inline std::string JsonString(absl::string_view text) {
  google::protobuf::StringValue value;
  value.set_value(Printable(text));
  std::string json;
  // It cannot fail on valid UTF-8.
  static_cast<void>(google::protobuf::util::MessageToJsonString(value, &json));
  return json;
}

}  // namespace litefit
