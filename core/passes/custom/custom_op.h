#pragma once

// Custom ops whose meaning is known: TensorFlow's, which need the Flex library, LiteRT's and
// MediaPipe's.

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/passes/pass.h"

namespace litefit::passes {

inline constexpr ir::Option<absl::string_view> kDataFormat = {"data_format"};

inline constexpr absl::string_view kTransposeConvWithBias = "Convolution2DTransposeBias";

inline constexpr Label kCustomAsBuiltin = {
    "custom-as-builtin", "Writes a Flex or custom op in builtin ops.", Fidelity::kRounding};

struct Lowering {
  // The custom op's.
  absl::string_view name;
  size_t operands;
  // Its results from builtin ops. Every operand is there, and has a known rank.
  engine::Candidate (*lower)(const Values& in, const Attributes& options, Builder& b);
  const Label* label = &kCustomAsBuiltin;
  // If not empty, why it is taken only under --require-full-gpu.
  absl::string_view costly;
};

absl::Span<const Lowering> MathLowerings();
absl::Span<const Lowering> ArrayLowerings();
extern const Label kUnrollDetections;
extern const Lowering kDetectionLowering;

// The numbers, strings and lists of integers among a custom op's options. Those of a Flex op are
// the attributes of its TensorFlow node.
absl::StatusOr<Attributes> ReadCustomOptions(const Op& op);

}  // namespace litefit::passes
