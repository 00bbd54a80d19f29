#pragma once

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gmock/gmock.h"

namespace litefit {

inline absl::Status StatusOf(const absl::Status& status) { return status; }

template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

MATCHER(IsOk, "") {
  *result_listener << StatusOf(arg);
  return StatusOf(arg).ok();
}

// INVALID_ARGUMENT, with `text` in the message.
MATCHER_P(IsBadInput, text, "") {
  *result_listener << StatusOf(arg);
  return absl::IsInvalidArgument(StatusOf(arg)) &&
         std::string(StatusOf(arg).message()).find(text) != std::string::npos;
}

// The value. An error ends the test, which GoogleTest reports with its message.
template <typename T>
T Unwrap(absl::StatusOr<T> result) {
  return std::move(result).value();
}

}  // namespace litefit
