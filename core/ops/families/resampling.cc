// Ops that resize images, or move their blocks to another axis.

#include <cmath>
#include <utility>

#include "core/ops/family.h"

namespace litefit::ops {
namespace {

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

Support ResizeSupport(const Node& node) {
  if (ElementCount(node.input(0).sizes()) == 0) return Support::kNone;
  if (node.code() == kResizeNearestNeighbor) return CopySupport(node);
  return node.output().type() == Type::kF32 ? Support::kRounding : Support::kNone;
}

// Where the places along one axis of a resized image lie in the original, in the kernels' floats.
class Sampling {
 public:
  Sampling(const Node& node, int axis)
      : extent_(node.input(0).sizes()[axis]),
        corners_(node.option(opt::kAlignCorners)),
        shift_(node.option(opt::kHalfPixelCenters) ? 0.5F : 0) {
    const int64_t size = node.output().sizes()[axis];
    const int64_t ends = corners_ && size > 1 ? 1 : 0;
    scale_ = static_cast<float>(extent_ - ends) / static_cast<float>(size - ends);
  }

  int64_t Nearest(int64_t place) const {
    const float at = (static_cast<float>(place) + shift_) * scale_;
    return Clamped(corners_ ? std::round(at) : std::floor(at));
  }

  // The two neighbours, each with its weight.
  std::array<std::pair<int64_t, double>, 2> Around(int64_t place) const {
    const float at = (static_cast<float>(place) + shift_) * scale_ - shift_;
    const double part = at - std::floor(at);
    return {{{Clamped(std::floor(at)), 1 - part}, {Clamped(std::ceil(at)), part}}};
  }

 private:
  int64_t Clamped(float at) const {
    return std::clamp<int64_t>(static_cast<int64_t>(at), 0, extent_ - 1);
  }

  int64_t extent_;
  bool corners_;
  float shift_;
  float scale_;
};

Reader NearestReader(const Node& node, int /*slot*/, const Sources& inputs) {
  return Remap(inputs(node.input(0)), node.output().sizes(),
               [rows = Sampling(node, 1), columns = Sampling(node, 2),
                strides = ir::Strides(node.input(0).sizes())](int axis, int64_t at) {
                 return strides[axis] *
                        (axis == 1 ? rows.Nearest(at) : (axis == 2 ? columns.Nearest(at) : at));
               });
}

Reader BilinearReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Reader& x = inputs(node.input(0));
  return {[=, &x, rows = Sampling(node, 1), columns = Sampling(node, 2), to = node.output().sizes(),
           strides = ir::Strides(node.input(0).sizes())](int64_t index) -> Element {
            const int64_t place = index / to[3];
            const int64_t base = place / to[2] / to[1] * strides[0] + index % to[3];
            double total = 0;
            for (const auto& [row, row_weight] : rows.Around(place / to[2] % to[1])) {
              for (const auto& [column, weight] : columns.Around(place % to[2])) {
                const Element value = x.at(base + row * strides[1] + column * strides[2]);
                if (!value) return std::nullopt;
                total += *value * row_weight * weight;
              }
            }
            return Finish(node, total);
          },
          Times(x.work, 4)};
}

// Both directions swap the two middle axes of [rows, block, columns, block * channels].
Reader BlocksReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const bool to_depth = node.code() == kSpaceToDepth;
  const Dims& deep = (to_depth ? node.output() : node.input(0)).sizes();
  const int64_t block = node.option(opt::kBlockSize);
  Dims from = {deep[0] * deep[1], to_depth ? block : deep[2], to_depth ? deep[2] : block,
               deep[3] / block};
  Dims strides = ir::Strides(from);
  std::swap(from[1], from[2]);
  std::swap(strides[1], strides[2]);
  return Remap(inputs(node.input(0)), from,
               [strides](int axis, int64_t at) { return strides[axis] * at; });
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kBatchToSpaceNd, .operands = 3, .shape = BatchToSpaceShape, .sized_by = Slots(1, 2),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .max_rank = 4, .version_by_operands = BlocksVersion},
    {.code = kDepthToSpace, .shape = DepthToSpaceShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2}, .scales = Scales::kKept,
     .evaluator = {CopySupport, BlocksReader}, .data = {Flow::kPicks}},
    {.code = kDilate, .sized_by = Slots(1)},
    {.code = kResizeBilinear, .operands = 2, .shape = ResizeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 4}, .scales = Scales::kKept,
     .version_by_operands = BilinearVersion,
     .evaluator = {ResizeSupport, BilinearReader}, .data = {Flow::kAverages}},
    {.code = kResizeNearestNeighbor, .operands = 2, .shape = ResizeShape, .sized_by = Slots(1),
     .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 4}, .scales = Scales::kKept,
     .version_by_operands = NearestVersion,
     .evaluator = {ResizeSupport, NearestReader}, .data = {Flow::kPicks}},
    {.code = kSpaceToBatchNd, .operands = 3, .shape = SpaceToBatchShape, .sized_by = Slots(1, 2),
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2, .i16 = 4},
     .scales = Scales::kKept, .max_rank = 4, .version_by_operands = BlocksVersion},
    {.code = kSpaceToDepth, .shape = SpaceToDepthShape,
     .versions = {.f32 = 1, .i32 = 1, .i64 = 1, .u8 = 1, .i8 = 2}, .scales = Scales::kKept,
     .evaluator = {CopySupport, BlocksReader}, .data = {Flow::kPicks}},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> ResamplingOps() { return kDefs; }

}  // namespace litefit::ops
