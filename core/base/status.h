#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

#define LITEFIT_CONCAT_INNER(a, b) a##b
#define LITEFIT_CONCAT(a, b) LITEFIT_CONCAT_INNER(a, b)

#define RETURN_IF_ERROR(expression)                               \
  do {                                                            \
    if (absl::Status returned_ = (expression); !returned_.ok()) { \
      return returned_;                                           \
    }                                                             \
  } while (false)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define LITEFIT_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define ASSIGN_OR_RETURN(target, expression) \
  LITEFIT_ASSIGN_OR_RETURN(LITEFIT_CONCAT(result_on_line_, __LINE__), target, expression)

namespace litefit {

// The caller's model or options are at fault.
template <typename... Parts>
absl::Status BadInput(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// litefit is at fault.
template <typename... Parts>
absl::Status Bug(const Parts&... parts) {
  return absl::InternalError(absl::StrCat(parts...));
}

}  // namespace litefit
