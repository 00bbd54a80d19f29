#pragma once

#include <cstdint>
#include <string>

namespace litefit::saved_model {

// TensorFlow's numbers for the element types that need a treatment of their own.
inline constexpr int32_t kInt32 = 3;
inline constexpr int32_t kString = 7;
inline constexpr int32_t kInt64 = 9;
inline constexpr int32_t kBool = 10;
inline constexpr int32_t kResource = 20;
inline constexpr int32_t kVariant = 21;

// Such as "float32", or "type40" for a number that is not known.
std::string TypeName(int32_t type);

// The bytes of one element; 0 if they vary or are not known.
int ElementSize(int32_t type);

}  // namespace litefit::saved_model
