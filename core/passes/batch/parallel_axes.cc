#include "core/passes/batch/parallel_axes.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ir/names.h"
#include "core/ops/options.h"
#include "core/ops/parameters.h"
#include "core/ops/traits.h"

namespace litefit::passes {
namespace {

using Result = std::optional<Alignment>;

Result From(const Node& node, int slot, int axis) { return Alignment::From(node, slot, axis); }

Result FromAll(const Node& node, int axis) {
  return Alignment{decltype(Alignment::input_axes)(node.op().inputs.size(), axis)};
}

Result If(bool parallel, const Result& alignment) { return parallel ? alignment : std::nullopt; }

Result Sized(Result alignment, int slot, int entry) {
  alignment->size_slot = slot;
  alignment->size_entry = entry;
  return alignment;
}

Result Batch(Result alignment) {
  alignment->is_batch = true;
  return alignment;
}

int FromTheEnd(const Node& node, Value input, int axis) {
  return std::max(axis - node.output().rank() + input.rank(), kNoAxis);
}

Result Broadcasting(const Node& node, int axis) {
  Alignment alignment;
  for (const Value& input : node.inputs()) {
    alignment.input_axes.push_back(FromTheEnd(node, input, axis));
  }
  return alignment;
}

int OptionAxis(const Node& node, int rank) {
  return NormalAxis(node.option(opt::kAxis), rank).value_or(0);
}

// Whether the axes in `slot` are constant, and `axis` is not among them.
bool Spares(const Node& node, int slot, int axis) {
  const std::optional<Dims> axes = ReadDims(node.input(slot).tensor());
  return axes && std::ranges::none_of(*axes, [&](int64_t given) {
           return NormalAxis(given, node.output().rank()) == axis;
         });
}

// The result has the input's axes, less those that are `dropped`.
Result Remaining(const Node& node, const std::vector<bool>& dropped, int axis) {
  for (int source = 0; source < std::ssize(dropped); ++source) {
    if (!dropped[source] && axis-- == 0) return From(node, 0, source);
  }
  return std::nullopt;
}

Result Reduction(const Node& node, int axis) {
  const absl::StatusOr<std::vector<bool>> reduced = ops::ReadReducedAxes(node);
  if (!reduced.ok()) return std::nullopt;
  if (node.output().rank() < node.input(0).rank()) return Remaining(node, *reduced, axis);
  return If(!(*reduced)[axis], From(node, 0, axis));
}

Result Squeeze(const Node& node, int axis) {
  const Value input = node.input(0);
  const absl::Span<const int64_t> axes = node.option(opt::kSqueezeDims);
  std::vector<bool> dropped;
  for (const int64_t size : input.shape()) dropped.push_back(axes.empty() && size == 1);
  for (const int64_t given : axes) dropped[NormalAxis(given, input.rank()).value_or(0)] = true;
  return Remaining(node, dropped, axis);
}

Result ExpandDims(const Node& node, int axis) {
  int added = 0;
  while (added < axis && Spares(node, 1, added)) ++added;
  return If(Spares(node, 1, axis), From(node, 0, added < axis ? axis - 1 : axis));
}

Size Entry(const SizeLists& lists, Value list, int entry) {
  const SizeList sizes = lists.Of(list);
  return entry < std::ssize(sizes) ? sizes[entry] : Size();
}

bool Equals(Size size, int64_t value) { return !size.counts_rows && size.factor == value; }

// Whether a slice's size or end takes in the whole of an axis.
bool Covers(Size size, int64_t extent) {
  return size.counts_rows || (extent >= 0 && size.factor >= extent);
}

Result Slice(const Node& node, int axis, const SizeLists& lists) {
  const Size size = Entry(lists, node.input(2), axis);
  return If(Equals(Entry(lists, node.input(1), axis), 0) &&
                (Equals(size, -1) || Covers(size, node.input(0).dim(axis))),
            Sized(From(node, 0, axis), 2, axis));
}

Result StridedSlice(const Node& node, int axis, const SizeLists& lists) {
  const int entries = static_cast<int>(node.input(1).element_count());
  const auto masked = [&](const ir::Option<int64_t>& mask, int entry) {
    return ((static_cast<uint64_t>(node.option(mask)) >> entry) & 1) != 0;
  };
  int spare = node.input(0).rank();
  for (int entry = 0; entry < entries; ++entry) {
    if (!masked(opt::kEllipsisMask, entry) && !masked(opt::kNewAxisMask, entry)) --spare;
  }
  // Counts `axis` down to the entry that makes it, and `source` up.
  int source = 0;
  for (int entry = 0; entry < entries; ++entry) {
    if (masked(opt::kEllipsisMask, entry)) {
      if (axis < spare) break;
      axis -= spare;
      source += std::exchange(spare, 0);
    } else if (masked(opt::kNewAxisMask, entry)) {
      if (axis-- == 0) return std::nullopt;
    } else if (masked(opt::kShrinkAxisMask, entry) || axis-- > 0) {
      ++source;
    } else {
      const bool whole =
          Equals(Entry(lists, node.input(3), entry), 1) &&
          (masked(opt::kBeginMask, entry) || Equals(Entry(lists, node.input(1), entry), 0)) &&
          (masked(opt::kEndMask, entry) ||
           Covers(Entry(lists, node.input(2), entry), node.input(0).dim(source)));
      return If(whole, Sized(From(node, 0, source), 2, entry));
    }
  }
  return From(node, 0, source + axis);
}

Result Pad(const Node& node, int axis) {
  const absl::StatusOr<ops::Padding> padding = ops::ReadPadding(node);
  return If(padding.ok() && padding->before[axis] == 0 && padding->after[axis] == 0,
            From(node, 0, axis));
}

Result Transpose(const Node& node, int axis) {
  const absl::StatusOr<Dims> permutation = ops::ReadPermutation(node);
  return permutation.ok() ? From(node, 0, static_cast<int>((*permutation)[axis])) : std::nullopt;
}

Result Gather(const Node& node, int axis) {
  const int index_rank = node.input(1).rank();
  const int gathered = OptionAxis(node, node.input(0).rank());
  int batch_dims = static_cast<int>(node.option(opt::kBatchDims));
  if (batch_dims < 0) batch_dims += index_rank;
  if (axis < batch_dims) return FromAll(node, axis);
  if (axis < gathered) return From(node, 0, axis);
  const int index_axes = index_rank - batch_dims;
  if (axis < gathered + index_axes) return From(node, 1, axis - gathered + batch_dims);
  return From(node, 0, axis - index_axes + 1);
}

Result BatchMatmul(const Node& node, int axis) {
  const int rank = node.output().rank();
  if (axis < rank - 2) return Broadcasting(node, axis);
  const int slot = axis == rank - 2 ? 0 : 1;
  const bool adjoint = node.option(slot == 0 ? opt::kAdjX : opt::kAdjY);
  return From(node, slot, node.input(slot).rank() - (adjoint == (slot == 0) ? 1 : 2));
}

// A 1x1 convolution treats each pixel apart, unless it quantises its input image by image.
Result Conv2D(const Node& node, int axis) {
  if (axis == 0) return Batch(From(node, 0, 0));
  const int64_t stride = node.option(axis == 1 ? opt::kStrideH : opt::kStrideW);
  const bool hybrid = IsFloat(node.input(0).type()) && !IsFloat(node.input(1).type());
  return If(axis < 3 && node.input(1).dim(axis) == 1 && stride == 1 && !hybrid,
            From(node, 0, axis));
}

// The state has one row for each row of the batch.
Result Recurrent(const Node& node, int axis) {
  const bool time_major = node.input(0).rank() == 3 && node.option(opt::kTimeMajor);
  if (axis != (time_major ? 1 : 0)) return std::nullopt;
  Result alignment = Batch(From(node, 0, axis));
  for (size_t slot = 1; slot < node.op().inputs.size(); ++slot) {
    const Value input = node.input(slot);
    if (input.tensor().is_variable && input.rank() != 2) return std::nullopt;
    if (input.tensor().is_variable) alignment->input_axes[slot] = 0;
    if (input.rank() == 3) alignment->input_axes[slot] = axis;
  }
  return alignment;
}

Result Moving(const Node& node, int axis, const SizeLists& lists) {
  const int rank = node.output().rank();
  // clang-format off
  switch (node.code()) {
    case kSqueeze: return Squeeze(node, axis);
    case kExpandDims: return ExpandDims(node, axis);
    case kTranspose: return Transpose(node, axis);
    case kSlice: return Slice(node, axis, lists);
    case kStridedSlice: return StridedSlice(node, axis, lists);
    case kMirrorPad: case kPad: case kPadv2: return Pad(node, axis);
    case kGather: return Gather(node, axis);
    case kConcatenation: return If(axis != OptionAxis(node, rank), FromAll(node, axis));
    case kSplit: return If(Spares(node, 0, axis), From(node, 1, axis));
    case kSplitV: return If(Spares(node, 2, axis), From(node, 0, axis));
    case kReverseV2: return If(Spares(node, 1, axis), From(node, 0, axis));
    case kTile: return If(Equals(Entry(lists, node.input(1), axis), 1), From(node, 0, axis));
    case kUnpack: return From(node, 0, axis < OptionAxis(node, rank + 1) ? axis : axis + 1);
    case kEmbeddingLookup: return If(axis == 0, From(node, 0, 0));
    case kBroadcastTo: return Sized(From(node, 0, FromTheEnd(node, node.input(0), axis)), 1, axis);
    case kPack: case kOneHot: {
      const int added = OptionAxis(node, rank);
      const int source = axis < added ? axis : axis - 1;
      return If(axis != added, node.code() == kPack ? FromAll(node, source) : From(node, 0, source));
    }
    case kGatherNd:
      return axis < node.input(1).rank() - 1 ? From(node, 1, axis)
                                             : From(node, 0, FromTheEnd(node, node.input(0), axis));
    case kDynamicUpdateSlice: {
      const int64_t size = node.input(0).dim(axis);
      return If(size >= 0 && node.input(1).dim(axis) == size, Alignment{{axis, axis, kNoAxis}});
    }
    case kReverseSequence:
      return If(axis == node.option(opt::kBatchDim) && node.input(1).rank() == 1,
                Alignment{{axis, 0}});
    default: return std::nullopt;
  }
  // clang-format on
}

Result ByKind(const Node& node, int axis, const SizeLists& lists) {
  const OpCode code = node.code();
  const int last = node.output().rank() - 1;
  if (ops::IsUnaryElementwise(code) || ops::IsBinaryElementwise(code))
    return Broadcasting(node, axis);
  if (ops::IsReduction(code)) return Reduction(node, axis);
  // clang-format off
  switch (code) {
    case kAddN: case kBucketize: case kSelectV2: case kZerosLike: return Broadcasting(node, axis);
    case kSelect:
      if (node.input(0).rank() != 1) return Broadcasting(node, axis);
      return Alignment{{axis == 0 ? 0 : kNoAxis, axis, axis}};
    case kArgMax: case kArgMin: return Reduction(node, axis);
    case kCumsum: return If(Spares(node, 1, axis), From(node, 0, axis));
    case kFullyConnected: case kL2Normalization: case kLocalResponseNormalization:
    case kLogSoftmax: case kSoftmax: case kTopkV2:
      return If(axis < last, From(node, 0, axis));
    case kRfft2d: return If(axis < last - 1, From(node, 0, axis));
    case kBatchMatmul: return BatchMatmul(node, axis);
    case kConv2D: return Conv2D(node, axis);
    case kAveragePool2D: case kConv3D: case kDepthToSpace: case kDepthwiseConv2D: case kL2Pool2D:
    case kMaxPool2D: case kResizeBilinear: case kResizeNearestNeighbor: case kSpaceToDepth:
      return If(axis == 0, Batch(From(node, 0, 0)));
    case kConv3DTranspose: case kTransposeConv:
      return If(axis == 0, Batch(Sized(From(node, 2, 0), 0, 0)));
    case kBidirectionalSequenceLstm: case kBidirectionalSequenceRnn: case kLstm: case kRnn:
    case kSvdf: case kUnidirectionalSequenceLstm: case kUnidirectionalSequenceRnn:
      return Recurrent(node, axis);
    default: return Moving(node, axis, lists);
  }
  // clang-format on
}

}  // namespace

std::optional<Alignment> ParallelAxis(const Node& node, int axis, const SizeLists& lists) {
  Result alignment = ByKind(node, axis, lists);
  if (!alignment || alignment->input_axes.size() != node.op().inputs.size()) return std::nullopt;
  for (size_t slot = 0; slot < alignment->input_axes.size(); ++slot) {
    if (alignment->input_axes[slot] >= node.input(slot).rank()) return std::nullopt;
  }
  return alignment;
}

}  // namespace litefit::passes
