#pragma once

#include <cstdint>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/ir/names.h"

namespace litefit::ops {

// Which of its inputs' shapes an inference starts from.
enum class Sizes : uint8_t { kDeclared, kStored, kResized };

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

// Records the sizes that the op's dynamic results have once the model's inputs are resized.
void InferResized(Graph& graph, const Op& op);

// Whether the op is pure and fully known, and its operands and recorded results agree with shape
// inference. Only then may a rewrite trust their number, ranks and parameters.
bool IsUnderstood(const Node& node);

// Whether it is an understood op of this kind.
inline bool IsA(const Node& node, OpCode kind) { return node.code() == kind && IsUnderstood(node); }

}  // namespace litefit::ops
