#pragma once

// What the CPU kernels take, as far as a table can say it. RequiredVersion is the way in.

#include <array>
#include <cstdint>
#include <optional>

#include "core/ir/op_code.h"
#include "core/ir/type.h"

namespace litefit::ir {

// What a kernel asks of 8-bit and 16-bit integers.
enum class Scales : uint8_t {
  kIgnored,
  // Inputs and outputs have the same quantisation, or none.
  kKept,
  // Each has one scale.
  kNeeded,
};

struct Kernel {
  static constexpr int kNoData = -1;
  static constexpr int kAnyRank = 64;

  // For f32, i32, i64, bool, u8, i8, i16 and f16: the version that first took it, or 0.
  std::array<uint8_t, 8> versions = {};
  Scales scales = Scales::kIgnored;
  // A binary op has no limit unless it broadcasts.
  int max_rank = kAnyRank;
  // The input whose type decides, or kNoData if any operands will do.
  int data_slot = 0;

  std::optional<int32_t> VersionFor(Type type) const;
};

// Holds to what both LiteRT 2 and TensorFlow 2.19 run.
std::optional<Kernel> FindKernel(OpCode code);

}  // namespace litefit::ir
