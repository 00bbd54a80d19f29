#include "core/ir/type.h"

#include <iterator>

#include "absl/strings/str_cat.h"

namespace litefit::ir {
namespace {

enum class Family : uint8_t { kFloat, kInteger, kOther };

struct Traits {
  absl::string_view name;
  int bits;
  Family family;
};

// Indexed by Type.
constexpr Traits kTraits[] = {
    {"f32", 32, Family::kFloat},   {"f16", 16, Family::kFloat},     {"i32", 32, Family::kInteger},
    {"u8", 8, Family::kInteger},   {"i64", 64, Family::kInteger},   {"string", 0, Family::kOther},
    {"bool", 8, Family::kOther},   {"i16", 16, Family::kInteger},   {"c64", 64, Family::kOther},
    {"i8", 8, Family::kInteger},   {"f64", 64, Family::kFloat},     {"c128", 128, Family::kOther},
    {"u64", 64, Family::kInteger}, {"resource", 0, Family::kOther}, {"variant", 0, Family::kOther},
    {"u32", 32, Family::kInteger}, {"u16", 16, Family::kInteger},   {"i4", 4, Family::kInteger},
    {"bf16", 16, Family::kFloat},  {"i2", 2, Family::kInteger},     {"u4", 4, Family::kInteger},
    {"f8e4m3", 8, Family::kFloat}, {"f8e5m2", 8, Family::kFloat},
};
constexpr Traits kUnknown = {"", 0, Family::kOther};

const Traits& TraitsOf(Type type) {
  const auto number = static_cast<uint8_t>(type);
  return number < std::size(kTraits) ? kTraits[number] : kUnknown;
}

}  // namespace

std::string Name(Type type) {
  const absl::string_view name = TraitsOf(type).name;
  return name.empty() ? absl::StrCat("type", static_cast<int>(type)) : std::string(name);
}

int BitWidth(Type type) { return TraitsOf(type).bits; }
bool IsFloat(Type type) { return TraitsOf(type).family == Family::kFloat; }
bool IsInteger(Type type) { return TraitsOf(type).family == Family::kInteger; }

}  // namespace litefit::ir
