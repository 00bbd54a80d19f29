#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/string_view.h"

namespace litefit::ir {

// The format's own numbers. A model may hold a code that is newer than this list.
enum class OpCode : int32_t {
#define LITEFIT_OP(enumerator, name, code, ...) enumerator = (code),
#include "core/ir/op_codes.inc"
#undef LITEFIT_OP
};

// The known codes are those below it.
inline constexpr size_t kOpCodeCount = std::max({
#define LITEFIT_OP(enumerator, name, code, ...) (code) + 1,
#include "core/ir/op_codes.inc"
#undef LITEFIT_OP
});

template <OpCode... kCodes>
bool AnyOf(OpCode code) {
  return ((code == kCodes) || ...);
}

bool IsKnown(OpCode code);

// Such as "GATHER", or "BUILTIN_300" for a code that is not known.
std::string Name(OpCode code);

// The reverse of Name.
std::optional<OpCode> ParseOpCode(absl::string_view name);

}  // namespace litefit::ir
