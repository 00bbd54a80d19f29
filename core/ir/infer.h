#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/ir/graph.h"

namespace litefit::ir {

// Which of its inputs' shapes an inference starts from.
enum class Sizes : uint8_t { kDeclared, kStored };

struct Inferred {
  Type type = Type::kF32;
  // A dimension that depends on a runtime value is kUnknown.
  Dims shape;
};
using InferredOutputs = absl::InlinedVector<Inferred, 1>;

// The types and shapes that the CPU kernel gives the op's outputs. The op need not be in `graph`
// yet, but its inputs must. Its outputs are read only for a type that the inputs and options leave
// open, as for CAST and QUANTIZE.
//
// INVALID_ARGUMENT: the kernel would reject these operands. UNIMPLEMENTED: there is no rule for the
// op, or not even the rank follows from what is known.
absl::StatusOr<InferredOutputs> Infer(const Graph& graph, const Op& op,
                                      Sizes sizes = Sizes::kDeclared);

}  // namespace litefit::ir
