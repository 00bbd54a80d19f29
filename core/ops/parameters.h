#pragma once

// An op's constant parameters, decoded as its CPU kernel decodes them. Each function takes any
// operands at all, and fails as Infer does: INVALID_ARGUMENT if the kernel would reject them,
// UNIMPLEMENTED if a parameter is not constant or the data has no known rank.

#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "core/ir/graph.h"
#include "core/ops/infer.h"
#include "core/ops/ir_names.h"

namespace litefit::ops {

// On each axis of the input, the elements begin + i * stride for i < count.
struct SliceSpec {
  // kUnknown where it counts from the end of a dynamic axis.
  Dims begin;
  // Negative to go backwards; 1 where the count is known to be at most 1.
  Dims stride;
  // kUnknown where it depends on a dynamic size.
  Dims count;
  // Whether the axis is taken whole and in order, whatever its size.
  absl::InlinedVector<bool, 6> whole;
  // `count`, less the shrunk axes and with the new ones.
  Dims result_shape;
};

// Of SLICE or STRIDED_SLICE, with all masks applied.
absl::StatusOr<SliceSpec> ReadSlice(const Graph& graph, const Op& op,
                                    Sizes sizes = Sizes::kDeclared);

// Of a reduction, ARG_MAX or ARG_MIN: for each axis of the input, whether it is reduced.
absl::StatusOr<std::vector<bool>> ReadReducedAxes(const Graph& graph, const Op& op);

// One amount per axis, none negative.
struct Padding {
  Dims before;
  Dims after;
};

// Of PAD, PADV2 or MIRROR_PAD.
absl::StatusOr<Padding> ReadPadding(const Graph& graph, const Op& op);

// Of TRANSPOSE: for each axis of the output, the input's axis in [0, rank).
absl::StatusOr<Dims> ReadPermutation(const Graph& graph, const Op& op);

// The same of an op in its graph.
inline auto ReadSlice(const Node& node) { return ReadSlice(node.graph(), node.op()); }
inline auto ReadReducedAxes(const Node& node) { return ReadReducedAxes(node.graph(), node.op()); }
inline auto ReadPadding(const Node& node) { return ReadPadding(node.graph(), node.op()); }
inline auto ReadPermutation(const Node& node) { return ReadPermutation(node.graph(), node.op()); }

// The one constant in `list`, as an axis of `x`.
absl::StatusOr<int> ReadAxis(Value list, Value x);

// Of an op that joins or splits: the axis of the whole along which the parts lie, if it is known.
std::optional<int> ReadPartsAxis(const Node& node);

}  // namespace litefit::ops
