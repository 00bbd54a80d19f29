// Ops that slide a window over images: [batch, spatial axes..., channels].

#include <algorithm>
#include <limits>
#include <utility>

#include "core/ops/family.h"
#include "core/ops/weights.h"

namespace litefit::ops {
namespace {

struct Window {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
};

// The first input's shape once a window has slid along each spatial axis.
Outputs Slide(const Inputs& in, absl::Span<const Window> windows, int64_t channels) {
  Dims shape = in.shape(0);
  for (size_t i = 0; i < windows.size(); ++i) {
    const auto [size, stride, dilation] = windows[i];
    if (stride < 1 || stride > kHuge || dilation < 1 || size == 0) {
      return in.Reject("a stride, dilation or window size is not positive");
    }
    const int64_t reach =
        in.option(opt::kPadding) == opt::Padding::kSame ? 0 : Times(size - 1, dilation);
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
  return {size, in.option(opt::kStrideH), in.option(opt::kDilationHFactor)};
}

Window Width(const Inputs& in, int64_t size) {
  return {size, in.option(opt::kStrideW), in.option(opt::kDilationWFactor)};
}

absl::Status ExpectFilter(const Inputs& in, int rank, int channel_axis) {
  RETURN_IF_ERROR(in.ExpectRank(0, rank));
  RETURN_IF_ERROR(in.ExpectRank(1, rank));
  const bool fits = !in.has(2) || MayEqual(ElementCount(in.shape(2)), in.shape(1)[channel_axis]);
  return fits ? absl::OkStatus() : in.RejectShapes(1, 2);
}

Outputs Conv2DShape(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 4, 0));
  const Dims& filter = in.shape(1);
  if (!MayDivide(filter[3], in.shape(0)[3])) return in.RejectShapes(0, 1);
  return Slide(in, {Height(in, filter[1]), Width(in, filter[2])}, filter[0]);
}

Outputs DepthwiseConv2DShape(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 4, 3));
  const Dims& filter = in.shape(1);
  if (!MayEqual(filter[0], 1) || !MayDivide(in.shape(0)[3], filter[3])) {
    return in.RejectShapes(0, 1);
  }
  return Slide(in, {Height(in, filter[1]), Width(in, filter[2])}, filter[3]);
}

Outputs Conv3DShape(const Inputs& in) {
  RETURN_IF_ERROR(ExpectFilter(in, 5, 4));
  const Dims& filter = in.shape(1);
  if (!MayEqual(filter[3], in.shape(0)[4])) return in.RejectShapes(0, 1);
  const Window depth = {filter[0], in.option(opt::kStrideD), in.option(opt::kDilationDFactor)};
  return Slide(in, {depth, Height(in, filter[1]), Width(in, filter[2])}, filter[4]);
}

Outputs TransposeConvShape(const Inputs& in) {
  const int rank = in.op().code == kTransposeConv ? 4 : 5;
  RETURN_IF_ERROR(in.ExpectRank(1, rank));
  RETURN_IF_ERROR(in.ExpectRank(2, rank));
  if (!MayEqual(in.shape(1).back(), in.shape(2).back())) return in.RejectShapes(1, 2);
  ASSIGN_OR_RETURN(Dims shape, in.SizeList(0));
  if (Rank(shape) != rank) return in.Reject("the output's shape must have rank ", rank);
  return One(in.type(2), std::move(shape));
}

Outputs PoolShape(const Inputs& in) {
  RETURN_IF_ERROR(in.ExpectRank(0, 4));
  const int64_t height = std::max<int64_t>(in.option(opt::kFilterHeight), 0);
  const int64_t width = std::max<int64_t>(in.option(opt::kFilterWidth), 0);
  return Slide(in, {Height(in, height), Width(in, width)}, in.shape(0)[3]);
}

Version ConvolutionVersion(const Operands& op) {
  if (!op.has(2) || !WeightsFit(op.in(0), op.in(1), op.in(2), true)) return std::nullopt;
  if (op.in(0).rank() != 4 || op.in(1).rank() != 4) return std::nullopt;
  const bool per_channel = HasScalePerChannel(op.in(1));
  if (op.code() == kDepthwiseConv2D) {
    if (IsHybrid(op)) return If(per_channel, 6);
    return op.option(opt::kDilationWFactor) != 1 || op.option(opt::kDilationHFactor) != 1 ? 2 : 1;
  }
  if (op.in(0).type == Type::kI16 && op.option(opt::kQuantizedBiasType) != 0) return 8;
  if (op.in(0).shape[3] >= 0 && op.in(0).shape[3] != op.in(1).shape[3]) return 6;
  if (IsHybrid(op)) return per_channel ? 5 : 2;
  return 1;
}

Version TransposeConvVersion(const Operands& op) {
  if (op.in(0).type != Type::kI32 || op.in(1).type != op.in(2).type ||
      !WeightsFit(op.in(2), op.in(1), op.in(3), op.has(3))) {
    return std::nullopt;
  }
  if (op.option(opt::kActivation) != ir::Activation::kNone) return 4;
  return op.has(3) ? 3 : 1;
}

// Where a window's taps fall along one spatial axis of its input.
struct Taps {
  Taps(const Node& node, int axis, int64_t window, DimSpan slid_over, DimSpan placed)
      : size(window),
        extent(slid_over[axis]),
        stride(node.option(axis == 1 ? opt::kStrideH : opt::kStrideW)),
        dilation(node.option(axis == 1 ? opt::kDilationHFactor : opt::kDilationWFactor)) {
    if (node.option(opt::kPadding) != opt::Padding::kSame) return;
    const int64_t reach = Times(placed[axis] - 1, stride) + Times(size - 1, dilation) + 1;
    before = std::max<int64_t>(reach - extent, 0) / 2;
  }

  // -1 in the padding.
  int64_t At(int64_t place, int64_t tap) const {
    const int64_t at = place * stride + tap * dilation - before;
    return at >= 0 && at < extent ? at : -1;
  }

  int64_t size, extent, stride, dilation, before = 0;
};

// The pixels under one place of a window.
class Footprint {
 public:
  Footprint(const Node& node, int64_t height, int64_t width)
      : result_(node.output().sizes()),
        rows_(node, 1, height, node.input(0).sizes(), result_),
        columns_(node, 2, width, node.input(0).sizes(), result_) {}

  int64_t taps() const { return Times(rows_.size, columns_.size); }
  int64_t channels() const { return result_[3]; }

  // The number of the input's pixel, for an element of the result; -1 in the padding.
  int64_t Pixel(int64_t index, int64_t tap) const {
    const int64_t place = index / result_[3];
    const int64_t row = rows_.At(place / result_[2] % result_[1], tap / columns_.size);
    const int64_t column = columns_.At(place % result_[2], tap % columns_.size);
    if (row < 0 || column < 0) return -1;
    return (place / result_[2] / result_[1] * rows_.extent + row) * columns_.extent + column;
  }

 private:
  Dims result_;
  Taps rows_;
  Taps columns_;
};

Support WindowSupport(const Node& node) {
  if (node.output().type() != Type::kF32 && IsUnscaled(node.output())) return Support::kNone;
  if (node.code() == kConv2D && node.input(1).element_count() > 0 &&
      node.output().sizes()[3] %
              std::max<int64_t>(node.input(0).sizes()[3] / node.input(1).sizes()[3], 1) !=
          0)
    return Support::kNone;
  if (std::ranges::any_of(node.inputs(), [](Value x) { return x && ElementCount(x.sizes()) == 0; }))
    return Support::kNone;
  return node.code() == kMaxPool2D ? ScaleSupport(node) : SumSupport(node);
}

Reader ConvolutionReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Dims& filter = node.input(1).sizes();
  const Footprint window(node, filter[1], filter[2]);
  const bool depthwise = node.code() == kDepthwiseConv2D;
  const int64_t channels = node.input(0).sizes()[3];
  const int64_t depth = depthwise ? 1 : filter[3];
  const int64_t filters_per_group = window.channels() / (channels / depth);
  const Reader& x = inputs(node.input(0));
  const Reader& weights = inputs(node.input(1));
  const Reader* bias = node.input(2) ? &inputs(node.input(2)) : nullptr;
  const int64_t terms = Times(window.taps(), depth);
  return {[=, &x, &weights](int64_t index) -> Element {
            const int64_t out = index % window.channels();
            const Element total = Sum(0, terms, [&](int64_t term) -> Element {
              const int64_t pixel = window.Pixel(index, term / depth);
              if (pixel < 0) return 0.0;
              const Element value =
                  x.at(pixel * channels + out / filters_per_group * depth + term % depth);
              const Element weight =
                  weights.at(depthwise ? term * window.channels() + out : out * terms + term);
              return value && weight ? Element(*value * *weight) : std::nullopt;
            });
            const Element offset = bias != nullptr ? bias->at(out) : 0.0;
            return total && offset ? Finish(node, *total + *offset) : std::nullopt;
          },
          Times(MoreWork(x.work, weights.work), terms)};
}

Reader PoolReader(const Node& node, int /*slot*/, const Sources& inputs) {
  const Footprint window(node, node.option(opt::kFilterHeight), node.option(opt::kFilterWidth));
  const Reader& x = inputs(node.input(0));
  return {[=, &x](int64_t index) -> Element {
            double total = 0;
            double largest = std::numeric_limits<float>::lowest();
            int64_t count = 0;
            for (int64_t tap = 0; tap < window.taps(); ++tap) {
              const int64_t pixel = window.Pixel(index, tap);
              if (pixel < 0) continue;
              const Element value = x.at(pixel * window.channels() + index % window.channels());
              if (!value) return std::nullopt;
              total += *value;
              largest = std::max(largest, *value);
              ++count;
            }
            if (count == 0) return std::nullopt;
            return Finish(node,
                          node.code() == kMaxPool2D ? largest : total / static_cast<double>(count));
          },
          Times(x.work, window.taps())};
}

// Each element of the data meets the weights of its channel.
int64_t TransposedProducts(const Node& node) {
  const Value weights = node.input(1);
  return Times(ElementCount(node.input(2).sizes()),
               ElementCount(weights.sizes()) / SizeAlong(weights, -1));
}

// clang-format off
constexpr OpDef kDefs[] = {
    {.code = kAveragePool2D, .shape = PoolShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .evaluator = {WindowSupport, PoolReader}, .data = {Flow::kAverages}},
    {.code = kConv2D, .operands = 2, .shape = Conv2DShape,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 3, .i16 = 4}, .scales = Scales::kNeeded,
     .version_by_operands = ConvolutionVersion,
     .evaluator = {WindowSupport, ConvolutionReader}, .multiply_adds = ProductsByFilter<0>},
    {.code = kConv3D, .operands = 2, .shape = Conv3DShape, .multiply_adds = ProductsByFilter<-1>},
    {.code = kConv3DTranspose, .operands = 3, .shape = TransposeConvShape, .sized_by = Slots(0),
     .multiply_adds = TransposedProducts},
    {.code = kDepthwiseConv2D, .operands = 2, .shape = DepthwiseConv2DShape,
     .versions = {.f32 = 1, .u8 = 1, .i8 = 3, .i16 = 5}, .scales = Scales::kNeeded,
     .version_by_operands = ConvolutionVersion,
     .evaluator = {WindowSupport, ConvolutionReader}, .multiply_adds = ProductsByFilter<-1>},
    {.code = kL2Pool2D, .shape = PoolShape, .versions = {.f32 = 1}},
    {.code = kMaxPool2D, .shape = PoolShape, .versions = {.f32 = 1, .u8 = 1, .i8 = 2, .i16 = 3},
     .scales = Scales::kKept, .evaluator = {WindowSupport, PoolReader}, .data = {Flow::kPicks}},
    {.code = kTransposeConv, .operands = 3, .data_slot = 2, .shape = TransposeConvShape,
     .sized_by = Slots(0), .type_slot = 2, .versions = {.f32 = 1, .u8 = 1, .i8 = 2},
     .scales = Scales::kNeeded, .version_by_operands = TransposeConvVersion,
     .multiply_adds = TransposedProducts},
};
// clang-format on

}  // namespace

absl::Span<const OpDef> WindowsOps() { return kDefs; }

}  // namespace litefit::ops
