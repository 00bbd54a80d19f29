#pragma once

// One view of GATHER, GATHER_ND and EMBEDDING_LOOKUP.

#include <cstdint>
#include <vector>

#include "core/ir/value.h"

namespace litefit::analysis {

inline bool IsGather(ir::OpCode code) {
  return ir::AnyOf<ir::OpCode::kGather, ir::OpCode::kGatherNd, ir::OpCode::kEmbeddingLookup>(code);
}

//   table[outer..., indexed..., inner...]  =>  result[outer..., picked..., inner...]
//
// A row is one position in the indexed axes. With batch dimensions, every axis up to the gathered
// one counts as indexed, so `outer` is empty.
struct Gather {
  // Any understood gather op. Its result may be empty, or of another type than its table.
  static Gather Of(const ir::Node& node);

  ir::DimSpan outer() const { return ir::DimSpan(table.shape()).first(is_batched() ? 0 : axis); }
  ir::DimSpan indexed() const;
  ir::DimSpan picked() const;
  ir::DimSpan inner() const { return ir::DimSpan(table.shape()).subspan(axis + depth); }
  int64_t row_count() const { return ir::ElementCount(indexed()); }
  int64_t batch_size() const {
    return ir::ElementCount(ir::DimSpan(table.shape()).first(batch_dims));
  }
  bool is_batched() const { return batch_size() != 1; }

  ir::Node node;
  ir::Value table;
  ir::Value indices;
  ir::Value result;
  // The first axis that the indices address, and how many they do.
  int axis = 0;
  int depth = 1;
  int batch_dims = 0;
};

// The gather that `node` is, or those whose table it makes: a finding may lie with either.
std::vector<Gather> GathersAt(const ir::Node& node);

}  // namespace litefit::analysis
