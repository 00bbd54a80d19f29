#pragma once

#include <cstdint>
#include <vector>

#include "core/ops/builder.h"

namespace litefit::passes {

// A tensor as runs of the rows of others. A loop that writes one row of a list in each step then
// copies nothing until the list is read.
class RowList {
 public:
  // `whole` is static, and has an axis.
  explicit RowList(Value whole) : like_(whole), runs_{{whole, 0, whole.dim(0)}} {}

  Dims shape() const;
  // Whether its rows are of the same type, scale and shape.
  bool CanJoin(const RowList& other) const;

  // The rows must exist.
  RowList Cut(int64_t begin, int64_t count) const;
  void Append(const RowList& other);

  Value Emit(ops::Builder& b) const;
  int64_t run_count() const { return std::ssize(runs_); }

 private:
  struct Run {
    Value source;
    int64_t begin;
    int64_t count;
  };

  Value like_;
  std::vector<Run> runs_;
};

}  // namespace litefit::passes
