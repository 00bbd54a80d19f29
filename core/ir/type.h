#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"

namespace litefit::ir {

// Element types, by the format's own numbers. A model may hold one that is newer than this list.
enum class Type : int8_t {
  kF32 = 0,
  kF16 = 1,
  kI32 = 2,
  kU8 = 3,
  kI64 = 4,
  kString = 5,
  kBool = 6,
  kI16 = 7,
  kComplex64 = 8,
  kI8 = 9,
  kF64 = 10,
  kComplex128 = 11,
  kU64 = 12,
  kResource = 13,
  kVariant = 14,
  kU32 = 15,
  kU16 = 16,
  kI4 = 17,
  kBf16 = 18,
  kI2 = 19,
  kU4 = 20,
  kF8E4M3 = 21,
  kF8E5M2 = 22,
};

// Such as "f32", or "type40" for a number that is not known.
std::string Name(Type type);

// 0 where elements have no fixed size: strings, resources, variants and unknown types.
int BitWidth(Type type);

// 0 also for the types that are narrower than a byte.
inline int ByteWidth(Type type) { return BitWidth(type) / 8; }

bool IsFloat(Type type);

// Signed or unsigned, quantised or not. bool is neither.
bool IsInteger(Type type);

}  // namespace litefit::ir
