#include "core/ops/op_def.h"

#include <vector>

#include "absl/types/span.h"

namespace litefit::ops {

#define LITEFIT_FAMILY(name) absl::Span<const OpDef> name();
#include "core/ops/families.inc"
#undef LITEFIT_FAMILY

namespace {

constexpr OpDef kUndefined;

std::vector<const OpDef*> DefsByCode() {
  std::vector<const OpDef*> defs;
  for (const absl::Span<const OpDef> family : {
#define LITEFIT_FAMILY(name) name(),
#include "core/ops/families.inc"
#undef LITEFIT_FAMILY
       }) {
    for (const OpDef& def : family) {
      const auto code = static_cast<size_t>(def.code);
      if (code >= defs.size()) defs.resize(code + 1, &kUndefined);
      defs[code] = &def;
    }
  }
  defs.push_back(&kUndefined);
  return defs;
}

}  // namespace

absl::Span<const OpDef* const> AllDefs() {
  static const auto& defs = *new std::vector(DefsByCode());
  return defs;
}

Version VersionsByType::For(Type type) const {
  using enum Type;
  const std::pair<Type, uint8_t> columns[] = {{kF32, f32},      {kI32, i32}, {kI64, i64},
                                              {kBool, boolean}, {kU8, u8},   {kI8, i8},
                                              {kI16, i16},      {kF16, f16}};
  for (const auto& [column, version] : columns) {
    if (column == type && version > 0) return version;
  }
  return std::nullopt;
}

}  // namespace litefit::ops
