#pragma once

// The form that GATHER, GATHER_ND and EMBEDDING_LOOKUP are all brought to:
// a GATHER by 1-D int32 indices, with no batch dimensions, of a table of rank 4 at most.

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "core/analysis/gather.h"
#include "core/rewrites/layout.h"
#include "core/rewrites/rewrite.h"

namespace litefit::rewrites {

using analysis::Gather;
using analysis::GathersAt;
using analysis::IsGather;

bool IsNormal(const Gather& gather);

// Declines a gather that does more or less than copy rows: an empty one, or a lookup that also
// dequantises.
absl::StatusOr<Gather> ReadGather(const Node& node);

// Also declines one that is not in the normal form.
absl::StatusOr<Gather> ReadNormalGather(const Node& node);

// The number of each picked row, in the order of the result. Declines runtime indices, and those
// that are out of range.
absl::StatusOr<std::vector<int64_t>> ConstantRows(const Gather& gather, Builder& b);

// The same as a 1-D int32 tensor, for any indices. Runtime ones are reshaped and combined as
// `arithmetic`: int32, or float32 where that is exact.
Value RowNumbers(const Gather& gather, Builder& b, Type arithmetic = Type::kI32);

// The operands of a gather in the normal form.
struct Lookup {
  Value table;
  Value rows;
  int axis = 0;
};

Lookup Normalize(const Gather& gather, Builder& b, Type arithmetic = Type::kI32);

// The table as [1, outer, rows, inner], on which every runtime gathers rightly along axis 2.
Dims LiftedShape(const Lookup& lookup);
inline constexpr int kLiftedAxis = 2;

// Gathers, and gives the rows the shape and quantisation of the original's result.
Value GatherLike(const Gather& gather, const Lookup& lookup, Builder& b);

// Builder::Reshape for a shape whose dynamic dimensions are those of x, in order. If it would take
// an op that has to find two of them, the builder fails with the flag that helps.
Value Regroup(Value x, DimSpan shape, Builder& b);

// Whether --deny-op names the op.
bool IsDenied(OpCode code, const Request& request);

}  // namespace litefit::rewrites
