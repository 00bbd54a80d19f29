// Ops on images: [batch, spatial axes..., channels].

#include <algorithm>

#include "core/ir/infer/rules.h"

namespace litefit::ir::infer {
namespace {

struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
};

// The first input's shape once a window has slid along each spatial axis.
Outputs Slide(const Inputs& in, absl::Span<const Window> windows, int64_t channels) {
  constexpr int64_t kSame = 0;
  Dims shape = in.shape(0);
  for (size_t i = 0; i < windows.size(); ++i) {
    const auto [size, stride, dilation] = windows[i];
    if (stride < 1 || stride > kHuge || dilation < 1 || size == 0) {
      return in.Reject("a stride, dilation or window size is not positive");
    }
    const int64_t reach = in.option("padding") == kSame ? 0 : Times(size - 1, dilation);
    int64_t& extent = shape[i + 1];
    if (extent >= 0 && reach >= extent + stride) {
      return in.Reject("the window is larger than ", ToString(in.shape(0)));
    }
    extent = extent < 0 || reach < 0 ? kUnknown : (extent - reach + stride - 1) / stride;
  }
  shape.back() = channels;
  return One(in.type(0), std::move(shape));
}

Window Height(const Inputs& in, int64_t size) {
  return {size, in.option("stride_h"), in.option("dilation_h_factor", 1)};
}

Window Width(const Inputs& in, int64_t size) {
  return {size, in.option("stride_w"), in.option("dilation_w_factor", 1)};
}

absl::Status ExpectFilter(const Inputs& in, int rank, int channel_axis) {
  RETURN_IF_ERROR(in.ExpectRank(0, rank));
  RETURN_IF_ERROR(in.ExpectRank(1, rank));
  const bool fits = !in.has(2) || MayEqual(ElementCount(in.shape(2)), in.shape(1)[channel_axis]);
  return fits ? absl::OkStatus() : in.RejectShapes(1, 2);
}

bool MayDivide(int64_t part, int64_t whole) {
  return part < 0 || whole < 0 || (part > 0 && whole % part == 0);
}

Outputs Conv2D(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 4, 0));
  const Dims& filter = in.shape(1);
  if (!MayDivide(filter[3], in.shape(0)[3])) return in.RejectShapes(0, 1);
  return Slide(in, {Height(in, filter[1]), Width(in, filter[2])}, filter[0]);
}

Outputs DepthwiseConv2D(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 4, 3));
  const Dims& filter = in.shape(1);
  if (!MayEqual(filter[0], 1) || !MayDivide(in.shape(0)[3], filter[3])) {
    return in.RejectShapes(0, 1);
  }
  return Slide(in, {Height(in, filter[1]), Width(in, filter[2])}, filter[3]);
}

Outputs Conv3D(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 5, 4));
  const Dims& filter = in.shape(1);
  if (!MayEqual(filter[3], in.shape(0)[4])) return in.RejectShapes(0, 1);
  const Window depth = {filter[0], in.option("stride_d"), in.option("dilation_d_factor", 1)};
  return Slide(in, {depth, Height(in, filter[1]), Width(in, filter[2])}, filter[4]);
}

Outputs TransposeConv(const Inputs& in) {
  const int rank = in.op().code == OpCode::kTransposeConv ? 4 : 5;
  RETURN_IF_ERROR(in.ExpectRank(1, rank));
  RETURN_IF_ERROR(in.ExpectRank(2, rank));
  if (!MayEqual(in.shape(1).back(), in.shape(2).back())) return in.RejectShapes(1, 2);
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  if (Rank(shape) != rank) return in.Reject("the output's shape must have rank ", rank);
  return One(in.type(2), std::move(shape));
}

Outputs Pool(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t height = std::max<int64_t>(in.option("filter_height"), 0);
  const int64_t width = std::max<int64_t>(in.option("filter_width"), 0);
  return Slide(in, {Height(in, height), Width(in, width)}, in.shape(0)[3]);
}

Outputs Resize(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  ASSIGN_OR_RETURN(const Dims size, in.SizeList(1));
  if (size.size() != 2) return in.Reject("the size must be a height and a width");
  return One(in.type(0), {in.shape(0)[0], size[0], size[1], in.shape(0)[3]});
}

// Divides an axis that must be a multiple of `divisor`.
absl::Status Divide(const Inputs& in, int64_t divisor, int64_t& size) {
  if (divisor < 1 || !MayDivide(divisor, size)) {
    return in.Reject(ToString(in.shape(0)), " is not made of whole blocks");
  }
  if (size > 0) size /= divisor;
  return absl::OkStatus();
}

Outputs SpaceToDepth(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t block = in.option("block_size");
  Dims shape = in.shape(0);
  RETURN_IF_ERROR(Divide(in, block, shape[1]));
  RETURN_IF_ERROR(Divide(in, block, shape[2]));
  shape[3] = Times(shape[3], Times(block, block));
  return One(in.type(0), std::move(shape));
}

Outputs DepthToSpace(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t block = in.option("block_size");
  Dims shape = in.shape(0);
  RETURN_IF_ERROR(Divide(in, Times(block, block), shape[3]));
  return One(in.type(0), {shape[0], Times(shape[1], block), Times(shape[2], block), shape[3]});
}

// For each spatial axis, the size of a block and the sum of the two margins.
struct Blocks {
  Dims sizes;
  Dims margins;
};

absl::StatusOr<Blocks> ReadBlocks(const Inputs& in) {
  ASSIGN_OR_RETURN(const Dims sizes, in.SizeList(1));
  ASSIGN_OR_RETURN(const Dims pairs, in.SizeList(2));
  if (Rank(sizes) != in.rank(0) - 2) return in.RejectShapes(0, 1);
  if (pairs.size() != 2 * sizes.size()) return in.RejectShapes(1, 2);
  if (!IsStatic(sizes)) return in.Undecided("the block shape is not constant");
  Blocks blocks = {.sizes = sizes};
  for (size_t i = 0; i < pairs.size(); i += 2) {
    blocks.margins.push_back(Plus(pairs[i], pairs[i + 1]));
  }
  return blocks;
}

Outputs SpaceToBatch(const Inputs& in) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(in));
  Dims shape = in.shape(0);
  shape[0] = Times(shape[0], ElementCount(blocks.sizes));
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    shape[i + 1] = Plus(shape[i + 1], blocks.margins[i]);
    RETURN_IF_ERROR(Divide(in, blocks.sizes[i], shape[i + 1]));
  }
  return One(in.type(0), std::move(shape));
}

Outputs BatchToSpace(const Inputs& in) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(in));
  Dims shape = in.shape(0);
  RETURN_IF_ERROR(Divide(in, ElementCount(blocks.sizes), shape[0]));
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    const int64_t full = Times(shape[i + 1], blocks.sizes[i]);
    const int64_t cropped = blocks.margins[i];
    if (full >= 0 && cropped > full) return in.Reject("it crops more than there is");
    shape[i + 1] = full < 0 || cropped < 0 ? kUnknown : full - cropped;
  }
  return One(in.type(0), std::move(shape));
}

}  // namespace

Rule SpatialRule(OpCode code) {
  using enum OpCode;
  switch (code) {
    case kConv2D:
      return {Conv2D, 2};
    case kDepthwiseConv2D:
      return {DepthwiseConv2D, 2};
    case kConv3D:
      return {Conv3D, 2};
    case kConv3DTranspose:
    case kTransposeConv:
      return {TransposeConv, 3};
    case kAveragePool2D:
    case kL2Pool2D:
    case kMaxPool2D:
      return {Pool, 1};
    case kResizeBilinear:
    case kResizeNearestNeighbor:
      return {Resize, 2};
    case kSpaceToDepth:
      return {SpaceToDepth, 1};
    case kDepthToSpace:
      return {DepthToSpace, 1};
    case kSpaceToBatchNd:
      return {SpaceToBatch, 3};
    case kBatchToSpaceNd:
      return {BatchToSpace, 3};
    default:
      return {};
  }
}

}  // namespace litefit::ir::infer
