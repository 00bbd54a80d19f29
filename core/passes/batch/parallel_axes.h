#pragma once

// An axis of an op's results is parallel if each index along it is computed from that index alone
// of some inputs, and from the whole of the others. The op can then run on any part of the axis.

#include <optional>

#include "absl/container/inlined_vector.h"
#include "core/ir/names.h"
#include "core/passes/batch/size_lists.h"

namespace litefit::passes {

inline constexpr int kNoAxis = -1;

struct Alignment {
  // Of the op's inputs, only this axis of the one in `slot` runs along the result's.
  static Alignment From(const Node& node, int slot, int axis) {
    Alignment alignment{decltype(input_axes)(node.op().inputs.size(), kNoAxis)};
    alignment.input_axes[slot] = axis;
    return alignment;
  }

  // By input: the axis that runs along the result's, or kNoAxis. An axis of size 1 is broadcast.
  absl::InlinedVector<int, 4> input_axes;
  // Where an input list states the size of the axis.
  int size_slot = -1;
  int size_entry = -1;
  // The op itself calls this axis its batch, as a convolution does.
  bool is_batch = false;
};

// Nothing unless the op is known to be parallel along `axis` of its results. RESHAPE, which merges
// axes, is left to FollowRows. The op's operands must agree with shape inference.
std::optional<Alignment> ParallelAxis(const Node& node, int axis, const SizeLists& lists);

}  // namespace litefit::passes
