#include "core/ops/kernel_versions.h"

namespace litefit::ops {
namespace {

// By code and Interpreter.
constexpr uint8_t kNewest[][3] = {
#define LITEFIT_OP(enumerator, name, code, ...) {__VA_ARGS__},
#include "core/ir/op_codes.inc"
#undef LITEFIT_OP
};

}  // namespace

int32_t NewestVersion(OpCode code, Interpreter interpreter) {
  return IsKnown(code) ? kNewest[static_cast<size_t>(code)][static_cast<size_t>(interpreter)] : 0;
}

bool HasKernel(OpCode code, int32_t version, Interpreter interpreter) {
  if (code == kCustom || !IsKnown(code)) return true;
  const int32_t oldest = code == kBroadcastTo ? 2 : 1;
  return version >= oldest && version <= NewestVersion(code, interpreter);
}

}  // namespace litefit::ops
