#include "core/passes/batch/rows.h"

#include <algorithm>
#include <vector>

#include "core/ir/names.h"
#include "core/ops/infer.h"
#include "core/ops/options.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"

namespace litefit::passes {
namespace {

RowFlow FromFirstInput(const Node& node, int axis, std::optional<Rows> result) {
  return {Alignment::From(node, 0, axis), result};
}

std::optional<int64_t> Quotient(int64_t whole, int64_t part) {
  return whole > 0 && part > 0 && whole % part == 0 ? std::optional(whole / part) : std::nullopt;
}

// In memory a tensor is [before, rows, after]. The rows lie along one axis of `target` if the axes
// in front of it divide `before`, and those behind it divide `after`.
std::optional<Rows> Regroup(DimSpan input, const Rows& rows, const SizeList& target) {
  const int64_t before = ir::Times(ElementCount(input.first(rows.axis)), rows.outer);
  Dims behind = ir::Concat({{rows.inner}, input.subspan(rows.axis + 1)});
  const bool after_is_exact = IsStatic(behind);
  std::ranges::replace(behind, kUnknown, 1);
  const int64_t after = ElementCount(behind);

  Dims sizes;
  for (const Size& size : target) {
    sizes.push_back(size.counts_rows ? kUnknown : size.factor.value_or(kUnknown));
  }
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    const std::optional<int64_t> outer = Quotient(before, ElementCount(DimSpan(sizes).first(axis)));
    if (!outer) break;
    const Size& size = target[axis];
    if (size.counts_rows) {
      const std::optional<int64_t> inner = Quotient(size.factor.value_or(0), *outer);
      if (inner || (!size.factor && outer == 1)) {
        return Rows{axis, *outer, inner.value_or(kUnknown)};
      }
    } else if (const auto inner = Quotient(after, ElementCount(DimSpan(sizes).subspan(axis + 1)));
               inner && size.factor && size.factor != 1) {
      return Rows{axis, *outer, after_is_exact ? *inner : kUnknown};
    }
  }
  return std::nullopt;
}

std::optional<RowFlow> Reshape(const Node& node, const Rows& rows, const SizeLists& lists) {
  SizeList target = ReshapeTarget(node, lists);
  if (std::ssize(target) != node.output().rank()) return std::nullopt;
  for (int axis = 0; axis < std::ssize(target); ++axis) {
    const int64_t known = node.output().dim(axis);
    if (known >= 0 && !target[axis].counts_rows) target[axis].factor = known;
  }
  const std::optional<Rows> result = Regroup(node.input(0).shape(), rows, target);
  if (!result) return std::nullopt;
  RowFlow flow = FromFirstInput(node, rows.axis, result);
  flow.alignment.size_slot = 1;
  flow.alignment.size_entry = result->axis;
  return flow;
}

// It takes its input as a matrix as wide as the weights.
std::optional<RowFlow> FlatteningProduct(const Node& node, const Rows& rows) {
  const std::optional<Rows> result =
      Regroup(node.input(0).shape(), rows, {{.factor = -1}, {.factor = node.input(1).dim(1)}});
  if (!result || result->axis != 0) return std::nullopt;
  return FromFirstInput(node, rows.axis, result);
}

// Each position within a block becomes a whole copy of the batch, or the reverse.
std::optional<RowFlow> Blocks(const Node& node, const Rows& rows) {
  const int64_t copies = ElementCount(ReadDims(node.input(1).tensor()).value_or(Dims{0}));
  const std::optional<int64_t> outer =
      node.code() == kSpaceToBatchNd ? ir::Times(rows.outer, copies) : Quotient(rows.outer, copies);
  if (rows.axis != 0 || outer.value_or(0) < 1) return std::nullopt;
  return FromFirstInput(node, 0, Rows{0, *outer, rows.inner});
}

bool Reduces(const Node& node, int axis) {
  if (!ops::IsReduction(node.code())) return false;
  const absl::StatusOr<std::vector<bool>> reduced = ops::ReadReducedAxes(node);
  return reduced.ok() && (*reduced)[axis];
}

}  // namespace

bool IsWellFormed(const Node& node) {
  const absl::StatusOr<ops::InferredOutputs> inferred = ops::Infer(node.graph(), node.op());
  const auto agrees = [](const ops::Inferred& expected, const Value& recorded) {
    return recorded && !recorded.tensor().unranked &&
           ir::Compatible(recorded.shape(), expected.shape);
  };
  const auto is_resource = [](const Value& input) { return input.type() == Type::kResource; };
  const bool is_random = node.Is(kRandomUniform, kRandomStandardNormal, kMultinomial);
  return inferred.ok() && !is_random && std::ranges::equal(*inferred, node.outputs(), agrees) &&
         std::ranges::none_of(node.inputs(), is_resource);
}

SizeList ReshapeTarget(const Node& reshape, const SizeLists& lists) {
  const Value operand = reshape.input(1);
  if (reshape.op().inputs.size() == 2 && operand.rank() == 1 && operand.type() == Type::kI32) {
    return lists.Of(operand);
  }
  SizeList target;
  for (const int64_t size : reshape.option(opt::kNewShape)) target.push_back({size});
  return target;
}

std::optional<RowFlow> FollowRows(const Node& node, int slot, const Rows& rows,
                                  const SizeLists& lists) {
  if (slot == 0) {
    const OpCode code = node.code();
    if (code == kReshape) return Reshape(node, rows, lists);
    if (code == kSpaceToBatchNd || code == kBatchToSpaceNd) return Blocks(node, rows);
    if (code == kFullyConnected && !node.option(opt::kKeepNumDims)) {
      return FlatteningProduct(node, rows);
    }
    if (Reduces(node, rows.axis)) return FromFirstInput(node, rows.axis, std::nullopt);
  }
  for (int axis = 0; axis < node.output().rank(); ++axis) {
    std::optional<Alignment> alignment = ParallelAxis(node, axis, lists);
    if (alignment && alignment->input_axes[slot] == rows.axis) {
      return RowFlow{*std::move(alignment), Rows{axis, rows.outer, rows.inner}};
    }
  }
  return std::nullopt;
}

std::optional<RowFlow> MakeRows(const Node& node, const SizeLists& lists) {
  const bool fills = node.code() == kFill;
  if (!fills && !node.Is(kBroadcastTo, kTile)) return std::nullopt;
  const int slot = fills ? 0 : 1;
  const SizeList sizes = lists.Of(node.input(slot));
  const std::vector<int> entries = RowEntries(sizes);
  if (entries.size() != 1 || std::ssize(sizes) != node.output().rank()) return std::nullopt;
  const int axis = entries.front();
  if (!fills && WithRank(node.input(0).shape(), node.output().rank())[axis] != 1) {
    return std::nullopt;
  }
  RowFlow flow =
      FromFirstInput(node, kNoAxis, Rows{axis, 1, sizes[axis].factor.value_or(kUnknown)});
  flow.alignment.size_slot = slot;
  flow.alignment.size_entry = axis;
  return flow;
}

}  // namespace litefit::passes
