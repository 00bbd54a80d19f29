#pragma once

// Following the rows of a batch from an op's input to its results.

#include <cstdint>
#include <optional>

#include "core/ir/names.h"
#include "core/passes/batch/parallel_axes.h"
#include "core/passes/batch/size_lists.h"

namespace litefit::passes {

// Where a tensor holds the rows. Reshapes merge axes, so `axis` stands for [outer, rows, inner].
struct Rows {
  int axis = 0;
  int64_t outer = 1;
  // kUnknown if it is dynamic.
  int64_t inner = 1;

  int64_t per_row() const { return ir::Times(outer, inner); }
  bool operator==(const Rows&) const = default;
};

struct RowFlow {
  Alignment alignment;
  // Of every result. Nothing if the op is a reduction over the rows.
  std::optional<Rows> result;
};

// Whether the op's operands and results agree with shape inference. Unlike ops::IsUnderstood, it
// allows the state of a fused recurrent op.
bool IsWellFormed(const Node& node);

// What a well-formed op does with the rows in input `slot`. Nothing if it mixes them, or may.
std::optional<RowFlow> FollowRows(const Node& node, int slot, const Rows& rows,
                                  const SizeLists& lists);

// For an op that makes rows of equal content from their number alone, as FILL does.
std::optional<RowFlow> MakeRows(const Node& node, const SizeLists& lists);

// The sizes that RESHAPE asks for, in its second input or its options.
SizeList ReshapeTarget(const Node& reshape, const SizeLists& lists);

}  // namespace litefit::passes
