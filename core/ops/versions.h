#pragma once

#include <cstdint>
#include <optional>

#include "core/ir/names.h"

namespace litefit::ops {

// The lowest version of the op whose CPU kernel takes these operands and options. Nothing if the
// CPU has no kernel for their types or ranks, or if we do not know the op's versions. The op need
// not be in `graph` yet, but its tensors must.
std::optional<int32_t> RequiredVersion(const Graph& graph, const Op& op);

// The versions of each builtin op that an interpreter has a kernel for. It loads no model that
// lists another.

// Those from Maven come last.
enum class Interpreter : uint8_t {
  // ai-edge-litert 2.4.1
  kNative,
  // @litertjs/core 2.5.3
  kWeb,
  // TensorFlow Lite 2.16.1, the newest on Maven Central
  kMaven216,
  // TensorFlow Lite 2.12.0
  kMaven212,
};

// 0 if it has no kernel for the op.
int32_t NewestVersion(OpCode code, Interpreter interpreter);

// True for a custom op, and for one that is newer than litefit.
bool HasKernel(OpCode code, int32_t version, Interpreter interpreter);

}  // namespace litefit::ops
