#pragma once

// Follows the size of the batch through shape arithmetic, such as SHAPE > STRIDED_SLICE > PACK.

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "core/ir/names.h"

namespace litefit::passes {

// `factor`, times the number of rows if `counts_rows`.
struct Size {
  // Nothing if it is known only at run time. It never depends on the number of rows.
  std::optional<int64_t> factor;
  bool counts_rows = false;
};

using SizeList = std::vector<Size>;

// The entries that count rows.
std::vector<int> RowEntries(const SizeList& list);

class SizeLists {
 public:
  // What is known of an integer scalar or short list. Empty for any other tensor.
  SizeList Of(Value value) const;
  bool CountsRows(Value value) const;

  // Records the result of a SHAPE whose input has `per_row` elements of `axis` for each row.
  void AddShape(const Node& shape, int axis, int64_t per_row);
  // Records the results of an op on lists, and says whether they could be worked out.
  bool Add(const Node& node);

 private:
  std::optional<SizeList> Compute(const Node& node) const;

  absl::flat_hash_map<TensorId, SizeList> lists_;
};

}  // namespace litefit::passes
