// Ops that resize images, or move their blocks to another axis.

#include <utility>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

using enum OpCode;

Outputs ResizeShape(const Inputs& in) {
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

Outputs SpaceToDepthShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t block = in.option(opt::kBlockSize);
  Dims shape = in.shape(0);
  RETURN_IF_ERROR(Divide(in, block, shape[1]));
  RETURN_IF_ERROR(Divide(in, block, shape[2]));
  shape[3] = Times(shape[3], Times(block, block));
  return One(in.type(0), std::move(shape));
}

Outputs DepthToSpaceShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t block = in.option(opt::kBlockSize);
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

Outputs SpaceToBatchShape(const Inputs& in) {
  ASSIGN_OR_RETURN(const Blocks blocks, ReadBlocks(in));
  Dims shape = in.shape(0);
  shape[0] = Times(shape[0], ElementCount(blocks.sizes));
  for (size_t i = 0; i < blocks.sizes.size(); ++i) {
    shape[i + 1] = Plus(shape[i + 1], blocks.margins[i]);
    RETURN_IF_ERROR(Divide(in, blocks.sizes[i], shape[i + 1]));
  }
  return One(in.type(0), std::move(shape));
}

Outputs BatchToSpaceShape(const Inputs& in) {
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

Version BlocksVersion(const Operands& op) { return op.in(0).rank() == 4 ? 1 : 3; }

Version BilinearVersion(const Operands& op) {
  if (!op.option(opt::kHalfPixelCenters)) return 1;
  return If(!op.option(opt::kAlignCorners), 3);
}

Version NearestVersion(const Operands& op) {
  return op.option(opt::kHalfPixelCenters) || op.option(opt::kAlignCorners) ? 3 : 1;
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBatchToSpaceNd, .operands = 3, .shape = BatchToSpaceShape, .sized_by = Slots(1, 2),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .max_rank = 4, .version_by_operands = BlocksVersion},
    {.code = kDepthToSpace, .shape = DepthToSpaceShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2}, .scales = Scales::kKept,
     .newest_version = 2},
    {.code = kDilate, .sized_by = Slots(1)},
    {.code = kResizeBilinear, .operands = 2, .shape = ResizeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 4}, .scales = Scales::kKept,
     .version_by_operands = BilinearVersion, .newest_version = 4},
    {.code = kResizeNearestNeighbor, .operands = 2, .shape = ResizeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 4}, .scales = Scales::kKept,
     .version_by_operands = NearestVersion, .newest_version = 4},
    {.code = kSpaceToBatchNd, .operands = 3, .shape = SpaceToBatchShape, .sized_by = Slots(1, 2),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .max_rank = 4, .version_by_operands = BlocksVersion},
    {.code = kSpaceToDepth, .shape = SpaceToDepthShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2}, .scales = Scales::kKept,
     .newest_version = 2},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ResamplingOps() { return kDefs; }

}  // namespace litefit::ops
