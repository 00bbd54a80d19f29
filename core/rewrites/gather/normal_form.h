#pragma once

// One view of GATHER, GATHER_ND and EMBEDDING_LOOKUP, and the form that all of them are brought to:
// a GATHER by 1-D int32 indices, with no batch dimensions, of a table of rank 4 at most.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/rewrites/rewrite.h"
#include "core/rewrites/shape/layout.h"

namespace litefit::rewrites {

inline bool IsGather(OpCode code) {
  return AnyOf<OpCode::kGather, OpCode::kGatherNd, OpCode::kEmbeddingLookup>(code);
}

//   table[outer..., indexed..., inner...]  =>  result[outer..., picked..., inner...]
//
// A row is one position in the indexed axes. With batch dimensions, every axis up to the gathered
// one counts as indexed, so `outer` is empty.
struct Gather {
  // Any understood gather op. Its result may be empty, or of another type than its table.
  static Gather Of(const Node& node);

  DimSpan outer() const { return DimSpan(table.shape()).first(is_batched() ? 0 : axis); }
  DimSpan indexed() const;
  DimSpan picked() const;
  DimSpan inner() const { return DimSpan(table.shape()).subspan(axis + depth); }
  int64_t row_count() const { return ir::ElementCount(indexed()); }
  int64_t batch_size() const { return ir::ElementCount(DimSpan(table.shape()).first(batch_dims)); }
  bool is_batched() const { return batch_size() != 1; }
  bool is_normal() const;

  Node node;
  Value table;
  Value indices;
  Value result;
  // The first axis that the indices address, and how many they do.
  int axis = 0;
  int depth = 1;
  int batch_dims = 0;
};

// Declines a gather that does more or less than copy rows: an empty one, or a lookup that also
// dequantises.
absl::StatusOr<Gather> ReadGather(const Node& node);

// Also declines one that is not in the normal form.
absl::StatusOr<Gather> ReadNormalGather(const Node& node);

// The number of each picked row, in the order of the result. Declines runtime indices, and those
// that are out of range.
absl::StatusOr<std::vector<int64_t>> ConstantRows(const Gather& gather, Builder& b);

// The operands of a gather in the normal form.
struct Lookup {
  Value table;
  Value rows;
  int axis = 0;
};

// Runtime indices are reshaped and combined as `arithmetic`: int32, or float32 where that is exact.
Lookup Normalize(const Gather& gather, Builder& b, Type arithmetic = Type::kI32);

// The table as [1, outer, rows, inner], on which every runtime gathers rightly along axis 2.
Dims LiftedShape(const Lookup& lookup);
inline constexpr int kLiftedAxis = 2;

// Gathers, and gives the rows the shape and quantisation of the original's result.
Value GatherLike(const Gather& gather, const Lookup& lookup, Builder& b);

// Builder::Reshape for a shape whose dynamic dimensions are those of x, in order. If it would take
// an op that has to find two of them, the builder fails with the flag that helps.
Value Regroup(Value x, DimSpan shape, Builder& b);

// Whether the numbers 0 to count - 1 survive the GPU's floats.
bool CountsExactlyInFloats(int64_t count, const Request& request);

// Whether --deny-op names the op.
bool IsDenied(OpCode code, const Request& request);

}  // namespace litefit::rewrites
