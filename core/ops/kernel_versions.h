#pragma once

// The versions of each builtin op that an interpreter has a kernel for. It loads no model that
// lists another.

#include <cstdint>

#include "core/ir/names.h"

namespace litefit::ops {

enum class Interpreter : uint8_t {
  // ai-edge-litert 2.4.1
  kNative,
  // @litertjs/core 2.5.3
  kWeb,
  // TensorFlow Lite 2.16.1, the newest on Maven Central
  kMaven,
};

// 0 if it has no kernel for the op.
int32_t NewestVersion(OpCode code, Interpreter interpreter);

// True for a custom op, and for one that is newer than litefit.
bool HasKernel(OpCode code, int32_t version, Interpreter interpreter);

}  // namespace litefit::ops
