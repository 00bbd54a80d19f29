#include "core/ir/op_code.h"

#include <iterator>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace litefit::ir {
namespace {

constexpr absl::string_view kUnknownPrefix = "BUILTIN_";

// Indexed by code: the codes have no gaps.
constexpr absl::string_view kNames[] = {
#define LITEFIT_OP(enumerator, name, code, ...) name,
#include "core/ir/op_codes.inc"
#undef LITEFIT_OP
};

}  // namespace

bool IsKnown(OpCode code) { return static_cast<uint32_t>(code) < kOpCodeCount; }

std::string Name(OpCode code) {
  const auto number = static_cast<int32_t>(code);
  return IsKnown(code) ? std::string(kNames[number]) : absl::StrCat(kUnknownPrefix, number);
}

std::optional<OpCode> ParseOpCode(absl::string_view name) {
  for (size_t code = 0; code < std::size(kNames); ++code) {
    if (kNames[code] == name) return static_cast<OpCode>(code);
  }
  int32_t number = 0;
  if (absl::ConsumePrefix(&name, kUnknownPrefix) && absl::SimpleAtoi(name, &number)) {
    return static_cast<OpCode>(number);
  }
  return std::nullopt;
}

}  // namespace litefit::ir
