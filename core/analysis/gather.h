#pragma once

// One view of GATHER, GATHER_ND and EMBEDDING_LOOKUP.

#include <cstdint>
#include <vector>

#include "core/ir/names.h"

namespace litefit::analysis {

inline bool IsGather(OpCode code) { return AnyOf<kGather, kGatherNd, kEmbeddingLookup>(code); }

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
  int64_t row_count() const { return ElementCount(indexed()); }
  int64_t batch_size() const { return ElementCount(DimSpan(table.shape()).first(batch_dims)); }
  bool is_batched() const { return batch_size() != 1; }

  Node node;
  Value table;
  Value indices;
  Value result;
  // The first axis that the indices address, and how many they do.
  int axis = 0;
  int depth = 1;
  int batch_dims = 0;
};

// The gather that `node` is, or those whose table it makes: a finding may lie with either.
std::vector<Gather> GathersAt(const Node& node);

}  // namespace litefit::analysis
