#include "core/saved_model/data_type.h"

#include <iterator>

#include "absl/strings/str_cat.h"

namespace litefit::saved_model {
namespace {

struct Traits {
  const char* name;
  int size;
};

// From number 1 on.
constexpr Traits kTypes[] = {
    {"float32", 4},
    {"float64", 8},
    {"int32", 4},
    {"uint8", 1},
    {"int16", 2},
    {"int8", 1},
    {"string", 0},
    {"complex64", 8},
    {"int64", 8},
    {"bool", 1},
    {"qint8", 1},
    {"quint8", 1},
    {"qint32", 4},
    {"bfloat16", 2},
    {"qint16", 2},
    {"quint16", 2},
    {"uint16", 2},
    {"complex128", 16},
    {"float16", 2},
    {"resource", 0},
    {"variant", 0},
    {"uint32", 4},
    {"uint64", 8},
    {"float8_e5m2", 1},
    {"float8_e4m3fn", 1},
    {"float8_e4m3fnuz", 1},
    {"float8_e4m3b11fnuz", 1},
    {"float8_e5m2fnuz", 1},
    {"int4", 1},
    {"uint4", 1},
    {"int2", 1},
    {"uint2", 1},
};

bool IsKnown(int32_t type) { return type >= 1 && type <= std::ssize(kTypes); }

}  // namespace

std::string TypeName(int32_t type) {
  return IsKnown(type) ? kTypes[type - 1].name : absl::StrCat("type", type);
}

int ElementSize(int32_t type) { return IsKnown(type) ? kTypes[type - 1].size : 0; }

}  // namespace litefit::saved_model
